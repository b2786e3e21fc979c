"""Labelled frames: their records in data sets, reading them, their targets, and the input pipeline."""
