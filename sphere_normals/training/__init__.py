"""Training: presets, the input stream, the sharded step, checkpoints and the loop."""
