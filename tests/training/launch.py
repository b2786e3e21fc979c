"""Training in processes of its own, where the number of devices can be chosen."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

from sphere_normals.inference.weights import load_weights

ROOT = Path(__file__).parents[2]
# Each process traces its network anew, and the RGB-D one takes ten times as long as this. It is for `unet-small`.
PLAIN_NETWORK = {"widths": (4,) * 5, "convolutions": (1,) * 5}
_PLAIN_OPTIONS = ["--crop", 32, "--optimizer", "sgd", "--warmup-steps", 2, "--validation-examples", 0]
for name, values in PLAIN_NETWORK.items():
    _PLAIN_OPTIONS += [f"--network.{name}", *values]


def start(run, *options, devices=2, preset="smoke", prelude=""):
    options = (*_PLAIN_OPTIONS, *options) if preset == "unet-small" else options
    script = f"{prelude}\nimport sys; from sphere_normals.cli.main import main; sys.exit(main())"
    program = ["-c", script, "train"] if prelude else [ROOT / "train.py"]
    command = [sys.executable, *program, preset, "--run-dir", run.name, "--cache-dir", "rooms", *map(str, options)]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
    return subprocess.Popen(command, cwd=run.parent, env=environment, text=True, stdout=-1, stderr=-2)


def train(run, *options, status=0, **keywords):
    """What it printed."""
    process = start(run, *options, **keywords)
    printed = process.communicate(timeout=600)[0]
    assert process.returncode == status, printed
    return printed


def log(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]


def parameters(source):
    """Of a run or a weights file, as one vector."""
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(load_weights(source).params)])
