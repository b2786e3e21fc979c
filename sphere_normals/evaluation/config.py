"""Evaluation options, and the data sets' protocols. Free of JAX, so that the command line starts quickly."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from tyro.conf import arg

from sphere_normals.captures.options import ReadOptions
from sphere_normals.errors import InputError

Baseline = Literal["plane-fit", "mean-normal", "commonest-class", "canny"]


class Protocol(NamedTuple):
    size: tuple[int, int] | None = None  # Width and height, to which inputs and targets are brought.
    window: tuple[slice, slice] = (slice(None), slice(None))  # The rows and columns that count.
    max_depth: float = math.inf


PROTOCOLS = {
    "native": Protocol(),
    "matterport3d": Protocol((320, 256)),
    "scannet": Protocol((320, 240)),
    "nyu_v2": Protocol((640, 480), (slice(44, 471), slice(40, 601)), 10),
}


@dataclass(frozen=True)
class EvaluateConfig:
    data: Path
    """A data set from data_prep, or a labelled frame folder."""
    split: str | None = None
    """By default the only one, or test, or validation."""
    weights: str | None = None
    """fast, sharp, or a run or a file that training wrote. With no other method, fast is scored."""
    backbone: Path | None = None
    """For sharp: a folder with DINOv2-small's model.safetensors, instead of the download."""
    baseline: Baseline | None = None
    predictions: Path | None = None
    """Another tool's results: normals/ID.npy or .png, and perhaps depth/ID.png; or labels/, or boundaries/."""
    convention: str | None = None
    """Of those normals: opencv (the default), opengl, directx, dsine, deep-completion, or axes such as x,-y,-z."""
    against: str | None = None
    """A second method to set beside the first: weights, a baseline, or a folder of predictions."""
    against_convention: str | None = None
    """Of that folder's normals, unless it is `predict`'s and says so itself."""
    protocol: Literal["native", "matterport3d", "scannet", "nyu_v2"] | None = None
    """The size and the window that are scored. By default the data set's own."""
    targets: Literal["stored", "fitted", "refitted"] = "stored"
    """fitted: the toolbox's plane fit of the input depth. refitted: walls, floor and ceiling as whole planes."""
    overwrite: bool = False
    """Replace another evaluation that the folder holds."""
    read: Annotated[ReadOptions, arg(name="")] = ReadOptions()

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in (self.weights, self.baseline, self.predictions)) > 1:
            raise InputError("give one of --weights, --baseline and --predictions; to compare two, use --against")
