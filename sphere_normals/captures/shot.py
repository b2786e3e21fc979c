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
    """A frame that is not read yet."""

    stem: str
    color: Source | None
    depth: Source | None
    calibration: Path | Calibration | None = None  # A file of its own is read with the frame.
    rig: Rig | None = None
    units_per_metre: float | None = None  # Of integer depth.
    confidence: Source | None = None  # ARKit's three levels.
    world_from_camera: Pose | None = None
    targets: Mapping[str, Path] = field(default_factory=dict)
    assumed: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()  # They are reported only if the frame is selected.

    @staticmethod
    def broken(stem: str, fault: object) -> Shot:
        """Holds the place of a frame that cannot be put together."""
        return Shot(stem, None, None, faults=(str(fault),))

    @property
    def is_broken(self) -> bool:
        return not (self.color or self.depth)

    @property
    def files(self) -> list[Path]:
        own = [self.calibration] if isinstance(self.calibration, Path) else []
        return [*map(file_of, filter(None, (self.color, self.depth, self.confidence))), *own, *self.targets.values()]
