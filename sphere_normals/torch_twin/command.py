"""The command that compares the twin with JAX on one frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

import jax
import tyro

from sphere_normals.cli.main import reporting_faults
from sphere_normals.data.augment import window
from sphere_normals.data.labelled import LabelledFrame, on_grid
from sphere_normals.data.sources import open_frames
from sphere_normals.data.targets import with_fitted_normals
from sphere_normals.frames.example import Example
from sphere_normals.inference.weights import BUNDLED, load_weights
from sphere_normals.torch_twin.check import cross_check
from sphere_normals.training.config import NormalLoss

_DEMO = Path(str(resources.files("sphere_normals.cli") / "demo"))
_WIDTH, _HEIGHT = 256, 192  # Multiples of every preset's stride, and small enough for gradients on a laptop.


def _with_targets(frame: LabelledFrame) -> Example:
    """Where it has none, they come from the sensor's depth. A comparison needs a loss, but not a true one."""
    example = frame.example if frame.target_source else with_fitted_normals(frame).example
    return example if example.target_depth.any() else example._replace(target_depth=example.depth)


def _middle(example: Example, working_pixels: int) -> Example:
    """Of the frame at about the size at which the network works, and through a pinhole."""
    height, width = example.depth.shape
    zoom = max(math.sqrt(working_pixels / (height * width)), _HEIGHT / height, _WIDTH / width)
    height, width = round(zoom * height), round(zoom * width)
    top, left = (height - _HEIGHT) // 2, (width - _WIDTH) // 2
    inside = slice(top, top + _HEIGHT), slice(left, left + _WIDTH)
    middle = window(on_grid(example, width, height), top, left, _HEIGHT, _WIDTH, lambda image: image[inside])
    return middle._replace(camera=replace(middle.camera, distortion=None))


def compare(
    data: Path | None = None,
    weights: Path | None = None,
    backbone: Path | None = None,
    frame: int = 0,
    normal_loss: NormalLoss = "tempered",
) -> None:
    """Prints how far the twin's outputs, loss and gradients lie from JAX's, on the middle 256x192 of one frame.

    Args:
        data: A data set or a frame folder, instead of the demo's frame.
        weights: "fast", which is the default, "sharp", or a file that training wrote.
        backbone: A folder with DINOv2-small's model.safetensors, instead of the download.
        frame: The frame's number.
        normal_loss: Ours, or the CGSA paper's.
    """
    loaded = load_weights(weights or BUNDLED["fast"])
    frames = open_frames(data or _DEMO)
    example = _middle(_with_targets(frames[frame % len(frames)]), loaded.config.working_pixels)
    batch = jax.tree.map(lambda image: image[None], example)
    for name, difference in cross_check(loaded, batch, normal_loss, backbone).items():
        print(f"{name:24}{difference:.1e}")


@reporting_faults
def main(arguments: Sequence[str] | None) -> int:
    tyro.cli(compare, prog="python -m sphere_normals.torch_twin", args=arguments)
    return 0
