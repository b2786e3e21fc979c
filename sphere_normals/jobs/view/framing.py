"""How the eye starts: level, and with the whole surface in sight. Its axes are x right, y down and z forward."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

type Vector = Float[np.ndarray, "3"]
type Turn = Float[np.ndarray, "3 3"]

TOP_OF_PICTURE = np.array([0.0, -1, 0])
_AHEAD = np.array([0.0, 0, 1])
_SIDES_OF_PICTURE = np.array([TOP_OF_PICTURE, (0, 1, 0), (-1, 0, 0), (1, 0, 0)])
_STEEP = math.sin(math.radians(60))  # A camera that is tilted more has no horizon in sight to keep level.


class Framing(NamedTuple):
    distance: float  # To the point straight ahead, about which the surface turns.
    up: list[float]
    left: float  # These four bound x / z and y / z. The page chooses a lens that fits them into a panel.
    top: float
    right: float
    bottom: float


def level_eye(forward: Vector, up: Vector) -> Turn:
    """Takes vectors to the axes of an eye that looks along `forward`, with its rows level."""
    right = np.cross(forward, up)
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(forward, right), forward])


class Uprightness(NamedTuple):
    """Which way is up in a camera's axes."""

    now: Vector
    usually: Vector  # Over the whole capture, which tells portrait from landscape.


def upright_eye(up: Uprightness) -> Turn:
    """Rolls a camera level. Looking steeply up or down, a tremor would spin it, so it is held as it usually is."""
    if abs(up.now @ _AHEAD) < _STEEP:
        return level_eye(_AHEAD, up.now)
    return level_eye(_AHEAD, _SIDES_OF_PICTURE[(_SIDES_OF_PICTURE @ up.usually).argmax()])


def framing_of(points: Float[np.ndarray, "n 3"], distance: float, up: Vector) -> Framing:
    """The points and `up` are in the eye's axes, and the points all lie ahead of it."""
    slopes = points[:, :2] / points[:, 2:]
    left, top = slopes.min(0).tolist()
    right, bottom = slopes.max(0).tolist()
    return Framing(distance, up.tolist(), left, top, right, bottom)
