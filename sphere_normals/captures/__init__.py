"""What cameras, apps and data sets leave on disk, as frames in metres."""
