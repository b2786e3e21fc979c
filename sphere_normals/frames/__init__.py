"""The records that all else passes around: a frame, its labels, a result."""
