"""A local page on which to turn a mesh, or a frame's raw and completed surfaces side by side."""
