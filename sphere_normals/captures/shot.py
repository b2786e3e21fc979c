"""Where the parts of a frame lie, and what its capture says of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.frames.frame import Pose
from sphere_normals.io.images import Source, file_of


class Rig(NamedTuple):
    """A depth camera beside the colour camera."""

    depth: Calibration
    color_from_depth: Pose | None
    certain: bool = False  # That the depth maps are this camera's own, and not aligned already.


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame that is not read yet, and what its capture says of it."""

    stem: str
    color: Source | None
    depth: Source | None
    intrinsics: Path | Calibration | None = None
    rig: Rig | None = None
    units_per_metre: float | None = None  # Of integer depth.
    confidence: Source | None = None  # ARKit's levels, 0 to 2.
    world_from_camera: Pose | None = None
    targets: Mapping[str, Path] = field(default_factory=dict)
    assumed: tuple[str, ...] = ()

    @property
    def files(self) -> list[Path]:
        own = [self.intrinsics] if isinstance(self.intrinsics, Path) else []
        return [*map(file_of, filter(None, (self.color, self.depth, self.confidence))), *own, *self.targets.values()]
