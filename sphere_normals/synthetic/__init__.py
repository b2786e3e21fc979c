"""Procedural rooms and simulated depth cameras in pure JAX: a key in, an example out."""
