"""What depth sensors are like. One model holds all their faults; the kinds differ in how strong each may be.

Lengths are in pixels of a frame 320 wide.
"""

from enum import IntEnum, auto
from typing import NamedTuple, get_args

import jax
from jaxtyping import Array, Int, PRNGKeyArray

from sphere_normals.synthetic.config import SensorKind
from sphere_normals.synthetic.traits import Ranges, Traits

SENSOR_KINDS: tuple[SensorKind, ...] = get_args(SensorKind)
DEPTH_CAMERAS = SENSOR_KINDS[:5]  # The kinds that are dense and noisy.


class Principle(IntEnum):
    """How depth is found, before noise and holes."""

    WINDOW = 0  # The truth, with ragged outlines and averaged over a small window.
    MATCHING = auto()  # Semi-global matching between two pictures.
    DOTS = auto()  # A grid of dots, spread among neighbours of like colour.
    EXACT = auto()


class Sensor(NamedTuple):
    principle: Array  # A `Principle`.
    noise: Array  # The deviation of inverse depth at 2 m, in 1/m.
    grain: Array  # How far that noise is correlated.
    falloff: Array  # The deviation of depth grows as z^(2 - falloff).
    ripple: Array  # Slower noise, relative to `noise`.
    stripes: Array  # Offsets of whole columns, likewise.
    step: Array  # Quantisation of inverse depth, in 1/m.
    locking: Array  # How hard matches are pulled to whole pixels, which turns a ramp into soft stairs.
    bow: Array  # Slow distortion, relative to the depth.
    miscalibration: Array  # The deviation of the whole frame's scale; that of its tilt is thrice this, in radians.
    jitter: Array  # Sideways error.
    ragged: Array  # The same at outlines.
    fatten: Array  # How far near things grow.
    window: Array  # The reach of the matching window, which rounds creases.
    bleed: Array  # How well that window crosses jumps.
    flying: Array  # The share of outline pixels that land between the two surfaces.
    outliers: Array  # How readily a weak return gives a wrong depth.
    glass_holes: Array  # Roughly the share of glass and mirrors that gives no depth.
    glass_returns: Array  # And that of the rest that gives its own depth, not what is behind it.
    sideways: Array  # If positive, the sensor lies on its side in the stored picture.
    baseline: Array  # Metres sideways to the projector, whose shadows are holes.
    rise: Array  # Metres up or down to the colour camera, which sees behind things that hide a surface from the sensor.
    fragility: Array  # How readily weak returns are lost.
    outline_holes: Array
    gap: Array  # How wide those are.
    blots: Array  # If positive, more holes of middling size, with no cause that can be seen.
    nearest: Array  # Metres.
    reach: Array  # Metres.
    narrowed: Array  # The chance that either of those two cuts into the scene, whatever its size.
    cracks: Array  # Gaps left by warping depth into the colour camera.
    borders: Array  # The chance that a side of the frame is dead.
    aperture: Array  # The chance that the field of view is round, and misses the frame's corners.
    lines: Array  # If positive, only scan lines are kept.
    points: Array  # If positive, only scattered points are kept.
    misalignment: Array  # Of the colour image.


def _always(value: float) -> tuple[float, float]:
    return value, value


_NEVER = _always(0)
_ANY: Ranges = {
    "principle": _always(Principle.WINDOW), "noise": (3e-4, 2.5e-3), "grain": (0.3, 1.4), "falloff": _NEVER,
    "ripple": (0.05, 0.5), "stripes": _NEVER, "step": _NEVER, "locking": _NEVER, "bow": (0, 0.006),
    "miscalibration": (0, 0.005), "jitter": (0, 0.4), "ragged": (0.2, 1), "fatten": (-0.5, 1.7), "window": (0.2, 1.5),
    "bleed": _NEVER, "flying": (0, 0.15), "outliers": (-1, 0.4), "glass_holes": (0.05, 1),
    "glass_returns": (-0.2, 0.35), "sideways": (-3, 1), "baseline": _NEVER, "rise": (-0.08, 0.03),
    "fragility": (0.4, 1.25), "outline_holes": (-0.3, 0.8), "gap": (-1, 2), "blots": (-3, 1), "nearest": (0.05, 0.5),
    "reach": (3.5, 12), "narrowed": _always(0.08), "cracks": _NEVER, "borders": _always(0.35), "aperture": _NEVER,
    "lines": _NEVER, "points": _NEVER, "misalignment": (0.1, 2.5),
}  # fmt: skip
_WHOLE: Ranges = {
    "fragility": (-3, 1), "outline_holes": (-4, 0.8), "blots": (-12, 1), "reach": (15, 30), "nearest": _NEVER,
    "narrowed": _always(0.02), "borders": _NEVER, "rise": _NEVER,
}  # fmt: skip
_THINNED: Ranges = {
    "noise": (1e-4, 3e-3), "falloff": (-1, 1.5), "step": (-0.004, 0.003), "fragility": (-0.5, 1.1),
    "blots": _NEVER, "narrowed": _NEVER, "borders": _always(0.15), "misalignment": (0.1, 1.5),
}  # fmt: skip
_KINDS: dict[SensorKind, Ranges] = {
    "structured-light": {"stripes": (-0.3, 0.8), "step": (-0.001, 0.004), "baseline": (0, 0.08)},
    "active-stereo": {
        "noise": (7e-4, 8e-3), "grain": (0.5, 3), "ripple": (0.1, 0.9), "stripes": (-0.4, 0.2),
        "step": (-0.003, 0.002), "ragged": (0.3, 1.5), "fatten": (-0.3, 2.5), "window": (0.3, 2.2),
        "bleed": (-0.2, 0.4), "outliers": (-0.3, 1), "baseline": (0.005, 0.06), "reach": (6, 20),
        "locking": (-0.3, 0.9), "borders": _always(0.15), "misalignment": (0.1, 1.8), "glass_holes": (-0.1, 0.9),
    },
    "time-of-flight": {
        "noise": (1.5e-4, 2.5e-3), "grain": (0.2, 1.5), "falloff": (0.5, 1.7), "ragged": (0.1, 0.7),
        "fatten": (-1, 1), "window": (0.2, 2), "flying": (0, 0.9), "baseline": (-0.02, 0.06), "cracks": (-0.2, 0.2),
        "fragility": (0.6, 1.35), "reach": (3, 8), "borders": _always(0.15), "rise": (-0.04, 0.07),
        "aperture": _always(0.25),
    },
    "phone-lidar": {
        **_WHOLE, "principle": _always(Principle.DOTS), "noise": (5e-5, 6e-4), "grain": (1, 4), "falloff": (0.7, 1.3),
        "ripple": (0.5, 2.5), "flying": _NEVER, "outliers": _NEVER, "glass_holes": _NEVER, "glass_returns": (0, 0.7),
        "misalignment": (0.05, 0.5),
    },
    "passive-stereo": {
        **_WHOLE, "principle": _always(Principle.MATCHING), "noise": (1e-5, 1e-4), "bow": (-0.003, 0.003),
        "flying": _NEVER, "outliers": _NEVER, "glass_holes": (-0.5, 0.5), "borders": _always(0.15),
        "misalignment": (0.03, 0.5),
    },
    "scan-lines": {**_THINNED, "lines": _always(1)},
    "sparse-points": {**_THINNED, "points": _always(1)},
    "clean": {
        **_WHOLE, "principle": _always(Principle.EXACT), "fragility": (-1, 1.1), "blots": (-4, 1),
        "glass_holes": _NEVER,
        "baseline": (-0.1, 0.05), "misalignment": (0.03, 0.6),
    },
}  # fmt: skip
_TRAITS = Traits(_ANY, [_KINDS[kind] for kind in SENSOR_KINDS], ("noise", "grain", "window", "reach", "misalignment"))


def draw_sensor(key: PRNGKeyArray, kind: Int[Array, ""]) -> Sensor:
    """A random sensor of the kind `SENSOR_KINDS[kind]`."""
    return Sensor(**_TRAITS.draw(kind, jax.random.uniform(key, (len(_ANY),))))
