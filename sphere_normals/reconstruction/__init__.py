"""From many frames to one surface: where the camera was, the volume, and the cleaning of its mesh."""
