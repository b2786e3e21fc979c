"""Weights, their migrations, kept programs, and the predictors."""
