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
    """Whether depth must still be aligned to colour."""
    poses: Path | None = None
    """A trajectory, world from camera: a table of positions and quaternions, or 4x4 matrices."""
    min_confidence: int = 1
    """A phone's depth with a lower confidence (0, 1 or 2) counts as missing."""
    frames: str = ":"
    """Which frames, as a Python slice: 0:100, or ::10 for every tenth."""
    fov: float | None = None
    """Degrees along the image's longer side, for a capture that has no calibration."""
    lens: Literal["auto", "raw", "rectified"] = "auto"
    """Whether the images still have the distortion that their calibration states. By default their names say."""
    depth_encoding: Literal["auto", "plain", "ray-length", "rotated-bits", "swapped-bytes"] = "auto"
    """What the depth files hold, if not plain z."""
    color_topic: str | None = None
    """Of a recording that has several."""
    depth_topic: str | None = None
    """Of a recording that has several."""
    invert_poses: bool = False
    """For poses that take the world to the camera."""
    opengl_poses: bool = False
    """For poses of a camera whose y points up and z backward."""
    pose_units_per_metre: float = 1.0
    """1000 for positions in millimetres."""
    ignore_poses: bool = False
    """Read the frames as if the capture had no poses."""
    checks: bool = True
    """Hold the calibration, the poses and the depth's encoding against a few frames."""

    def __post_init__(self) -> None:
        for name in ("intrinsics", "depth_intrinsics", "extrinsics", "poses"):
            if isinstance(path := getattr(self, name), str):
                object.__setattr__(self, name, Path(path))
        for option, units in (("units", self.units_per_metre), ("pose-units", self.pose_units_per_metre)):
            if units is not None and not 0 < units < math.inf:
                raise InputError(f"--{option}-per-metre must be a positive number, not {units}")
        if not re.fullmatch(r"(-?\d+)?:(-?\d+)?(:([1-9]\d*)?)?", self.frames):
            raise InputError(f"--frames must be a slice such as 0:100 or ::10, not {self.frames}")
        require_range("--min-confidence", self.min_confidence, 0, 2)
        if self.fov is not None:
            require_range("--fov, in degrees,", self.fov, 5, 160)  # Which also catches radians.
        if self.fov and self.intrinsics:
            raise InputError("--fov and --intrinsics both state the camera; pass one")
        if self.poses and self.ignore_poses:
            raise InputError("--poses and --ignore-poses contradict each other; pass one")

    @property
    def selection(self) -> slice:
        return slice(*(int(part) if part else None for part in self.frames.split(":")))
