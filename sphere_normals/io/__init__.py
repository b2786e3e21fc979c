"""Files: images, intrinsics, frame folders and pictures."""
