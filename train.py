"""`python train.py PRESET --run-dir DIR` is `sphere-normals train PRESET --run-dir DIR`."""

import sys

from sphere_normals.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
