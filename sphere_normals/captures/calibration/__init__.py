"""Cameras, as files state them."""
