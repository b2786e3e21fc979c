"""The words in which furniture is written. Plain NumPy: the catalogue is built once and enters JAX as a table.

A piece stands on z = 0 (or hangs at its height above it), is wide along x, and faces +y. Lengths are in metres.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sphere_normals.synthetic.rooms.materials import Finish

type Triple = Sequence[float] | np.ndarray
SHARP = 0.001


class Part(NamedTuple):
    finish: Finish
    center: np.ndarray
    rotation: np.ndarray
    half: np.ndarray
    radius: np.ndarray
    profile: Sequence[float] = (0, 0, 0, 0, 0)  # The fields of `shapes.Profile`.

    @property
    def extent(self) -> np.ndarray:
        """Half the size of the upright box that holds it."""
        core = np.abs(self.rotation) @ (self.half - self.radius)
        return core + np.linalg.norm(self.rotation * self.radius, axis=1)


class Top(NamedTuple):
    """A level rectangle that things may stand on."""

    width: float
    depth: float
    z: float
    y: float = 0.0
    headroom: float = 2.0


class Piece(NamedTuple):
    label: str
    parts: Sequence[Part]
    tops: Sequence[Top] = ()


class Dice:
    """The random choices that make one variant of a piece."""

    def __init__(self, seed: Sequence[int]) -> None:
        self._generator = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self._generator.random()

    def count(self, least: int, most: int) -> int:
        return int(self._generator.integers(least, most + 1))

    def chance(self, probability: float) -> bool:
        return self(0, 1) < probability

    def finish(self, *options: Finish) -> Finish:
        return options[self.count(0, len(options) - 1)]

    def triple(self, low: float, high: float) -> np.ndarray:
        return self._generator.uniform(low, high, 3)


type Builder = Callable[[Dice], Piece]


def block(
    finish: Finish, size: Triple, at: Triple = (0, 0, 0), radius: float | Triple = SHARP, turn: Triple | None = None
) -> Part:
    """A box with the middle of its base `at` a point, then turned about its centre by angles about x, y and z."""
    half = np.asarray(size, float) / 2
    rotation = np.eye(3) if turn is None else Rotation.from_euler("xyz", turn).as_matrix()
    return Part(finish, np.add(at, (0, 0, half[2])), rotation, half, np.minimum(radius, half))


def blob(finish: Finish, size: Triple, at: Triple = (0, 0, 0), turn: Triple | None = None) -> Part:
    return block(finish, size, at, np.inf, turn)


def drum(finish: Finish, diameter: float, height: float, at: Triple = (0, 0, 0), shoulder: float = SHARP) -> Part:
    """An upright cylinder whose ends curve in over the height `shoulder`."""
    return block(finish, (diameter, diameter, height), at, (np.inf, np.inf, shoulder))


def turned(
    finish: Finish,
    radii: Triple,
    height: float,
    at: Triple = (0, 0, 0),
    wall: float = np.inf,
    pipe: bool = False,
    turn: Triple | None = None,
) -> Part:
    """A shape from a lathe, with the given radii at its foot, waist and mouth.

    With a `wall` it is hollow and open at the top, and as a `pipe` at the foot too.
    """
    foot, waist, mouth = np.square(radii)
    flare = (mouth - foot) / 2
    bulge = (mouth + foot) / 2 - waist
    widest = np.polyval((bulge, flare, waist), np.linspace(-1, 1, 33)).max() * 1.002  # The peak lies between samples.
    radius = np.sqrt(widest)
    floor = -2 if pipe else min(2 * wall / height - 1, 0)
    profile = (waist / widest, flare / widest, bulge / widest, max(1 - wall / radius, 0), floor)
    return block(finish, (2 * radius, 2 * radius, height), at, turn=turn)._replace(profile=profile)


def strip(finish: Finish, start: Triple, end: Triple, width: float, thickness: float, radius: float = np.inf) -> Part:
    """A bar from one point to another, with its width as near to the x axis as can be."""
    along = np.subtract(end, start)
    length = float(np.linalg.norm(along))
    z = along / length
    y = np.cross(z, (1, 0, 0) if abs(z[0]) < 0.99 else (0, 1, 0))
    y /= np.linalg.norm(y)
    half = np.array((width, thickness, length + thickness / 2)) / 2
    rounding = np.minimum(radius, (half[0], half[1], min(half[1], half[2])))
    return Part(finish, np.add(start, end) / 2, np.stack([np.cross(y, z), y, z], 1), half, rounding)


def tube(finish: Finish, diameter: float, *points: Triple) -> list[Part]:
    return [strip(finish, start, end, diameter, diameter) for start, end in pairwise(points)]


def rope(finish: Finish, diameters: Sequence[float] | np.ndarray, points: Sequence[Triple] | np.ndarray) -> list[Part]:
    """Capsules whose round ends coincide, so that a gentle curve has no joints."""
    parts = []
    for diameter, (start, end) in zip(diameters, pairwise(points), strict=True):
        link = strip(finish, start, end, diameter, diameter)
        parts.append(link._replace(half=link.half + np.array((0, 0, diameter / 4))))
    return parts


def moved(parts: Sequence[Part], turn: Triple = (0, 0, 0), by: Triple = (0, 0, 0)) -> list[Part]:
    """Turned about the origin by angles about x, y and z, and set down with its lowest point at the height of `by`."""
    rotation = Rotation.from_euler("xyz", turn).as_matrix()
    parts = [part._replace(center=rotation @ part.center, rotation=rotation @ part.rotation) for part in parts]
    lowest = min(part.center[2] - part.extent[2] for part in parts)
    return [part._replace(center=part.center + by - (0, 0, lowest)) for part in parts]


def legs(dice: Dice, finish: Finish, width: float, depth: float, height: float) -> list[Part]:
    """Four legs under a rectangle: round or square, straight or splayed."""
    thickness = dice(0.02, 0.06)
    splay = max(dice(-0.1, 0.06), 0)
    x = width / 2 - thickness - splay
    y = depth / 2 - thickness - splay
    radius = np.inf if dice.chance(0.5) else SHARP
    return [
        strip(
            finish, (i * (x + splay), j * (y + splay), 0), (i * x, j * y, height - 0.01), thickness, thickness, radius
        )
        for i in (-1, 1)
        for j in (-1, 1)
    ]


def rim(finish: Finish, size: Triple, z: float, wall: float, radius: float = SHARP) -> list[Part]:
    """The four sides of an open box."""
    width, depth, height = size
    return [
        *(block(finish, (width, wall, height), (0, side * (depth - wall) / 2, z), radius) for side in (-1, 1)),
        *(block(finish, (wall, depth, height), (side * (width - wall) / 2, 0, z), radius) for side in (-1, 1)),
    ]


def frame(finish: Finish, size: Triple, z: float, bar: float) -> list[Part]:
    """The four sides of an upright rectangle."""
    width, depth, height = size
    return [
        *(block(finish, (width - 2 * bar, depth, bar), (0, 0, z + lift)) for lift in (0, height - bar)),
        *(block(finish, (bar, depth, height), (side * (width - bar) / 2, 0, z)) for side in (-1, 1)),
    ]
