"""Cameras, vectors, the 2-sphere, plane fits and resampling, in the OpenCV frame: x right, y down, z forward."""
