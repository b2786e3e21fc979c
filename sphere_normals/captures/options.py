"""Options for reading captures. Free of JAX, so that the command line starts quickly."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sphere_normals.errors import InputError, require_range


@dataclass(frozen=True)
class ReadOptions:
    """Each is needed only where the files don't say."""

    intrinsics: Path | None = None
    """The colour camera: a calibration file in any usual form, or the numbers fx,fy,cx,cy."""
    units_per_metre: float | None = None
    """The depth files' unit. By default the capture's own; else integers are millimetres and floats metres."""
    depth_intrinsics: Path | None = None
    """The depth camera, if its maps are not aligned to colour yet."""
    extrinsics: Path | None = None
    """A file with the transform from the depth camera's frame to the colour camera's."""
    alignment: Literal["auto", "needed", "done"] = "auto"
    """Whether depth must still be aligned to colour, for a capture that holds both calibrations."""
    poses: Path | None = None
    """A trajectory, world from camera: rows of time, position and quaternion xyzw, or of 4x4 matrices."""
    min_confidence: int = 1
    """A phone's depth with a lower confidence (0, 1 or 2) counts as missing."""
    frames: str = ":"
    """Which frames, as a Python slice: 0:100, or ::10 for every tenth."""

    def __post_init__(self) -> None:
        for name in ("intrinsics", "depth_intrinsics", "extrinsics", "poses"):
            if isinstance(path := getattr(self, name), str):
                object.__setattr__(self, name, Path(path))
        if self.units_per_metre is not None and not 0 < self.units_per_metre < math.inf:
            raise InputError(f"--units-per-metre must be a positive number, not {self.units_per_metre}")
        if not re.fullmatch(r"(-?\d+)?:(-?\d+)?(:([1-9]\d*)?)?", self.frames):
            raise InputError(f"--frames must be a slice such as 0:100 or ::10, not {self.frames}")
        require_range("--min-confidence", self.min_confidence, 0, 2)

    @property
    def selection(self) -> slice:
        return slice(*(int(part) if part else None for part in self.frames.split(":")))
