"""The `sphere-normals` command."""
