"""`python -m sphere_normals.torch_twin` compares the twin with JAX on one frame."""

import sys

from sphere_normals.torch_twin.command import main

sys.exit(main())
