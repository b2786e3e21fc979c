"""`python -m data_prep SOURCE_KIND [SOURCE] --out DATASET`."""

import sys

from sphere_normals.errors import InputError, needing

try:
    with needing("train"):
        from data_prep.command import main
except InputError as error:
    sys.exit(f"error: {error}")

sys.exit(main())
