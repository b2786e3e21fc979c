"""`python -m sphere_normals` is `sphere-normals`."""

import sys

from sphere_normals.cli.main import main

sys.exit(main())
