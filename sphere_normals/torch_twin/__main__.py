"""`python -m sphere_normals.torch_twin` compares the twin with JAX on a labelled frame."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import jax
import tyro

from sphere_normals.cli.main import reporting_faults
from sphere_normals.data.pipeline import Cut, cut_example
from sphere_normals.data.sources import open_frames
from sphere_normals.inference.weights import BUNDLED, load_weights
from sphere_normals.torch_twin.check import cross_check


def compare(
    data: Path, weights: Path | None = None, frame: int = 0, normal_loss: Literal["tempered", "paper"] = "tempered"
) -> None:
    """Prints the relative differences on one frame of a data set or a labelled frame folder, cut to 256x192."""
    loaded, frames = load_weights(weights or BUNDLED["fast"]), open_frames(data)
    example = cut_example(frames[frame % len(frames)], Cut(loaded.config.working_pixels, 192, 256), None)
    example = example._replace(camera=replace(example.camera, distortion=None))
    for name, difference in cross_check(loaded, jax.tree.map(lambda image: image[None], example), normal_loss).items():
        print(f"{name:16}{difference:.1e}")


@reporting_faults
def main(arguments: Sequence[str] | None) -> int:
    tyro.cli(compare, prog="python -m sphere_normals.torch_twin", args=arguments)
    return 0


sys.exit(main())
