"""Times every interface, beside its peers."""

import importlib.metadata
import os
import platform
import subprocess
import sys
from typing import Literal, get_args

import tyro

Part = Literal["speed", "scaling", "live", "reconstruction", "recordings", "cgsa", "training", "rooms", "path_tracer"]
_LIBRARIES = ("jax", "torch", "onnxruntime", "open3d", "opencv-python-headless", "mitsuba")


def main(parts: tyro.conf.Positional[tuple[Part, ...]] = get_args(Part)) -> None:
    """Each part has a process to itself. For a part's options, see `python -m benchmarks.PART --help`."""
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _LIBRARIES)
    print(f"{os.process_cpu_count()} cores, Python {platform.python_version()}, {versions}", flush=True)
    subprocess.run([sys.executable, "-c", "import jax; print('JAX runs on', jax.devices()[0].device_kind)"], check=True)
    for part in parts:
        print(f"\n## {part}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)


tyro.cli(main)
