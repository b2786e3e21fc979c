"""`python evaluate.py --data DATA --out DIR` is `sphere-normals evaluate --data DATA --out DIR`."""

import sys

from sphere_normals.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
