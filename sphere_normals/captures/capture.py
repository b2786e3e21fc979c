"""A capture: frames that are read one at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.reading import read_frame
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError, counted
from sphere_normals.frames.frame import Frame

type Direction = tuple[float, float, float]
ARKIT_UP = (0.0, 1.0, 0.0)  # ARKit lays its world's y axis against gravity, however the phone is held.


class NoCapture(InputError):
    """A recording that has no depth. Beside captures it is passed over."""


@dataclass(frozen=True)
class Capture:
    """`capture[i]` reads a frame, and iterating reads them all."""

    layout: str
    shots: Sequence[Shot]
    faults: Sequence[str] = ()  # One line for each thing that is wrong with the files.
    notes: Sequence[str] = ()  # What was left out, as is usual for the layout.
    options: ReadOptions = ReadOptions()
    one_world: bool = True  # False for a tree of captures, whose poses do not relate.
    used: Mapping[Path, str] = field(default_factory=dict)  # Files besides the shots' own, and what each was read as.
    unused: Mapping[Path, str] = field(default_factory=dict)  # Files or folders that were passed over, and why.
    up: Direction | None = None  # In the poses' world, if the layout knows.

    def __len__(self) -> int:
        return len(self.shots)

    def __getitem__(self, index: int) -> Frame:
        return read_frame(self.shots[index], self.options)

    @property
    def is_posed(self) -> bool:
        return any(shot.world_from_camera is not None for shot in self.shots)

    def with_shots(self, shots: Iterable[Shot]) -> Capture:
        return replace(self, shots=list(shots))

    def adding(
        self,
        *,
        faults: Iterable[str] = (),
        notes: Iterable[str] = (),
        used: Mapping[Path, str] = {},
        unused: Mapping[Path, str] = {},
    ) -> Capture:
        return replace(
            self,
            faults=[*self.faults, *faults],
            notes=[*self.notes, *notes],
            used={**self.used, **used},
            unused={**self.unused, **unused},
        )


def left_out(count: int, why: str) -> list[str]:
    return [f"left out {counted(count, 'frame')} {why}"] if count else []
