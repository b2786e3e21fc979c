"""Scoring a method on labelled frames: protocols, baselines, analyses and the report."""
