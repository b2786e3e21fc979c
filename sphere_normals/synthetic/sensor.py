"""Depth cameras. One model of their faults; the four kinds differ in how strong each fault may be.

Errors are added to inverse depth, which triangulating cameras measure. Traits give lengths in pixels of a frame
320 wide, and `pixel` says how many of the actual frame's make one of those.
"""

from typing import NamedTuple, get_args

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_mean, shift
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.config import SensorKind
from sphere_normals.synthetic.fields import blur, smooth_noise, warp
from sphere_normals.synthetic.render import Rendering
from sphere_normals.synthetic.traits import Ranges, Traits

SENSOR_KINDS: tuple[SensorKind, ...] = get_args(SensorKind)


class Sensor(NamedTuple):
    noise: Array  # The deviation of inverse depth at 2 m, in 1/m.
    grain: Array  # How far that noise is correlated.
    falloff: Array  # The deviation of depth grows as z^(2 - falloff).
    ripple: Array  # Slower noise, relative to `noise`.
    stripes: Array  # Offsets of whole columns, likewise.
    step: Array  # Quantisation of inverse depth, in 1/m.
    locking: Array  # How hard matches are pulled to whole pixels, which turns a ramp into soft stairs.
    bow: Array  # Slow distortion, relative to the depth.
    jitter: Array  # Sideways error.
    ragged: Array  # The same at outlines.
    fatten: Array  # How far near things grow.
    window: Array  # The reach of the matching window, which rounds creases.
    bleed: Array  # How well that window crosses jumps.
    guided: Array  # How firmly a change of colour stops it.
    sparse: Array  # The share of pixels that are interpolated rather than measured.
    flying: Array  # The share of outline pixels that land between the two surfaces.
    outliers: Array  # How readily a weak return gives a wrong depth.
    baseline: Array  # Metres sideways to the projector, whose shadows are holes.
    rise: Array  # Metres up or down to the colour camera, which sees behind things that hide a surface from the sensor.
    fragility: Array  # How readily weak returns are lost.
    outline_holes: Array
    gap: Array  # How wide those are.
    nearest: Array  # Metres.
    reach: Array  # Metres.
    cracks: Array  # Gaps left by warping depth into the colour camera.
    borders: Array  # The chance that a side of the frame is dead.
    aperture: Array  # The chance that the field of view is round, and misses the frame's corners.
    misalignment: Array  # Of the colour image.


_ANY: Ranges = {
    "noise": (3e-4, 2e-3), "grain": (0.4, 1.4), "falloff": (0, 0), "ripple": (0.05, 0.5), "stripes": (0, 0),
    "step": (0, 0), "locking": (0, 0), "bow": (0, 0.006), "jitter": (0, 0.4), "ragged": (0.2, 1),
    "fatten": (-0.5, 1.5), "window": (0.2, 1.2), "bleed": (0, 0), "guided": (0, 0), "sparse": (0, 0),
    "flying": (0, 0.15), "outliers": (-1, 0.4), "baseline": (0, 0), "fragility": (0.5, 1.25),
    "outline_holes": (-0.3, 0.8), "nearest": (0.1, 0.8), "reach": (3.5, 12), "cracks": (0, 0),
    "borders": (0.45, 0.45), "misalignment": (0.15, 3), "rise": (-0.08, 0.03), "gap": (-1, 2), "aperture": (0, 0),
}  # fmt: skip
_KINDS: dict[SensorKind, Ranges] = {
    "structured-light": {"stripes": (-0.3, 0.8), "step": (-0.001, 0.004), "baseline": (0.02, 0.08)},
    "active-stereo": {
        "noise": (7e-4, 7e-3), "grain": (0.7, 3), "ripple": (0.1, 0.9), "stripes": (-0.4, 0.2),
        "step": (-0.003, 0.002), "ragged": (0.3, 1.5), "fatten": (-0.3, 2.5), "window": (0.3, 2),
        "bleed": (-0.2, 0.3), "outliers": (-0.3, 1), "baseline": (0.02, 0.07), "reach": (6, 20),
        "locking": (-0.3, 0.9), "borders": (0.15, 0.15), "misalignment": (0.15, 1.8),
    },
    "time-of-flight": {
        "noise": (1.5e-4, 2.5e-3), "grain": (0.2, 1.5), "falloff": (0.5, 1.7), "ragged": (0.1, 0.7),
        "fatten": (-1, 1), "window": (0.2, 2), "flying": (0, 0.9), "baseline": (-0.02, 0.06), "cracks": (-0.2, 0.2),
        "fragility": (0.6, 1.35), "reach": (3, 8), "borders": (0.15, 0.15), "misalignment": (0.15, 2.5),
        "rise": (-0.04, 0.07), "aperture": (0.25, 0.25),
    },
    "phone-lidar": {
        "noise": (1e-4, 6e-4), "grain": (1.5, 4), "falloff": (0.7, 1.3), "ripple": (0.5, 2.5),
        "jitter": (0, 0), "ragged": (0, 0.3), "fatten": (-1, 0.5), "window": (1, 3.5), "bleed": (0.15, 0.9),
        "guided": (1, 6), "sparse": (0.3, 0.9), "flying": (0.7, 1), "outliers": (0, 0), "fragility": (-3, 1),
        "outline_holes": (-4, 0.8), "reach": (15, 30), "nearest": (0, 0), "borders": (0, 0),
        "misalignment": (0.1, 0.5), "rise": (0, 0),
    },
}  # fmt: skip
_TRAITS = Traits(_ANY, [_KINDS[kind] for kind in SENSOR_KINDS], ("noise", "grain", "window", "reach", "misalignment"))


def draw_sensor(key: PRNGKeyArray, kind: Int[Array, ""]) -> Sensor:
    """A random camera of the kind `SENSOR_KINDS[kind]`."""
    return Sensor(**_TRAITS.draw(kind, jax.random.uniform(key, (len(_ANY),))))


def _apart(a: Array, b: Array) -> Bool[Array, "h w"]:
    return jnp.abs(a - b) > 0.04 * jnp.maximum(a, b)


def _displace(key: PRNGKeyArray, sensor: Sensor, exact: Array, pixel: float) -> Array:
    """Sideways errors: a shiver on surfaces, and ragged, fattened outlines."""
    right, down = smooth_noise(key, (2, *exact.shape), 0.9 * pixel) * pixel
    shivered = warp(exact, right * sensor.jitter, down * sensor.jitter, order=1)
    seen = jnp.where(jnp.abs(shivered - exact) > 0.01 * exact, exact, shivered)
    across = warp(exact, right * sensor.ragged, down * sensor.ragged, order=0)
    seen = jnp.where(_apart(across, exact), across, seen)
    for sideways, upward in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        neighbour = warp(seen, sideways * sensor.fatten * pixel, upward * sensor.fatten * pixel, order=0)
        seen = jnp.where(neighbour > 1.06 * seen, neighbour, seen)
    return seen


def _smear(key: PRNGKeyArray, sensor: Sensor, seen: Array, color: Vec3, pixel: float) -> Array:
    """The matching window; or, on a phone, sparse samples spread among neighbours of like colour."""

    def gate(axis: int) -> Array:
        contrast = (color.map(lambda channel: shift(channel, 1, axis)) - color).length()
        passes = jnp.where(_apart(seen, shift(seen, 1, axis)), sensor.bleed, 1)
        return passes * jnp.exp(-1 / (sensor.window * pixel) - sensor.guided * contrast)

    sampled = jnp.where(jax.random.uniform(key, seen.shape) < sensor.sparse, 0.3, 1.0)
    return gated_mean([seen], sampled * (seen > 0), Gates(gate(RIGHT), gate(DOWN)))[0]


def _weakness(key: PRNGKeyArray, clean: Rendering, sensor: Sensor, brightness: Array, pixel: float) -> Array:
    """How poor each return is; from about 1 it is lost. Material, darkness, glare, slant and range all add."""
    dice_key, thing_key, mottle_key, patch_key = jax.random.split(key, 4)
    dice = jax.random.uniform(dice_key, (7,))
    slant = 1 + Vec3.of(clean.normals).dot(clean.camera.rays().direction.unit())
    unlucky = jax.random.uniform(thing_key, (256,))[clean.instances] ** 10
    weakness = (
        clean.dropout * (0.5 + 0.7 * dice[0])
        + unlucky * 1.3 * dice[1]
        + jnp.maximum(1 - brightness / 0.35, 0) * 2 * dice[2] ** 2
        + jnp.maximum(brightness - 0.88, 0) * 10 * dice[3] ** 2
        + slant ** (4 + 12 * dice[4]) * 1.3
        + (clean.depth / sensor.reach) ** 4
    )
    mottle = smooth_noise(mottle_key, weakness.shape, 0.6 * 6 ** dice[5] * pixel)
    patches = smooth_noise(patch_key, weakness.shape, 5 * 5 ** dice[6] * pixel)
    return weakness + 0.12 * mottle + 0.1 * patches + jnp.maximum(patches - 1.4, 0) * 2 * dice[0]


def _disturb(key: PRNGKeyArray, sensor: Sensor, seen: Array, weakness: Array, pixel: float) -> Array:
    """Errors along the ray: noise at several scales, pixel locking, false matches and quantisation."""
    dice_key, noise_key, ripple_key, stripe_key, bow_key = jax.random.split(key, 5)
    dice, grain = jax.random.uniform(dice_key, (4,)), sensor.grain * pixel
    noise = smooth_noise(noise_key, seen.shape, grain, 0.8 + dice[0] ** 2)
    ripple = smooth_noise(ripple_key, seen.shape, grain * (2 + 3 * dice[1]), 2 ** (2.4 * dice[2] - 0.7))
    stripes = smooth_noise(stripe_key, (1, seen.shape[1]), pixel * 0.6 * 8 ** dice[1])
    noise = noise * (0.8 + weakness.clip(0, 1)) + sensor.ripple * ripple + sensor.stripes * stripes
    seen += sensor.noise * noise * (2 * seen + 1e-6) ** sensor.falloff
    seen *= 1 + sensor.bow * smooth_noise(bow_key, seen.shape, 35 * pixel)

    radian = 0.015 * 4 ** dice[3] / (2 * jnp.pi)  # A turn is one pixel of disparity.
    seen -= sensor.locking * radian * jnp.sin(seen / radian) * (0.6 + weakness).clip(0, 1)
    mismatched = weakness + 0.1 * ripple > 1.2 - 0.5 * sensor.outliers
    seen *= jnp.exp(0.25 * sensor.outliers * (ripple - 0.5) * mismatched)
    return jnp.where(sensor.step > 0, jnp.round(seen / (sensor.step + 1e-9)) * sensor.step, seen)


def shadows(disparity: Float[Array, "h w"], axis: int, onward: Bool[Array, ""]) -> Bool[Array, "h w"]:
    """What a second viewpoint, from which pixels move by `disparity` along the axis or against it, cannot see."""
    moved = jnp.indices(disparity.shape, jnp.float32)[axis] + jnp.where(onward, disparity, -disparity)
    overtaken = jax.lax.cummax(moved, axis) > moved + 0.5, jax.lax.cummin(moved, axis, reverse=True) < moved - 0.5
    return jnp.where(onward, *overtaken)


def _hidden(key: PRNGKeyArray, sensor: Sensor, seen: Array, camera: Camera, pixel: float) -> Bool[Array, "h w"]:
    """Holes that come from the rig: shadows, cracks, dead borders and dead corners."""
    dice, focal = jax.random.uniform(key, (17,)), jnp.asarray(camera.matrix)[0, 0]
    row, column = jnp.indices(seen.shape, jnp.float32)
    hidden = shadows(sensor.baseline * focal * seen, 1, dice[0] < 0.5)
    hidden |= shadows(sensor.rise * focal * seen, 0, dice[14] < 0.5)
    ray = camera.rays().direction
    hidden |= (dice[15] < sensor.aperture) & (jnp.hypot(ray.x, ray.y) * focal > (135 + 50 * dice[16]) * pixel)

    height, width = seen.shape
    radial = 1 + 3 * dice[1] * ((row / height - 0.4) ** 2 + (column / width - 0.5) ** 2)
    for offset in (row - 0.4 * height, column - 0.5 * width):
        hidden |= (offset * radial * sensor.cracks / 2 + 4 * seen) % 1 < sensor.cracks / 2

    for side, inward in enumerate((row, column, height - 1 - row, width - 1 - column)):
        margin = (3 + 25 * dice[2 + side] ** 1.5 + 4 * dice[6 + side] * jnp.minimum(seen, 2)) * pixel
        hidden |= (inward < margin) & (dice[10 + side] < sensor.borders)
    return hidden


def measure(key: PRNGKeyArray, clean: Rendering, sensor: Sensor, pixel: float) -> Float[Array, "h w"]:
    """The depth that the sensor reports, in whole millimetres, and 0 in its holes."""
    keys, shape = iter(jax.random.split(key, 6)), clean.depth.shape
    color = Vec3.of(clean.color) / 255
    weakness = _weakness(next(keys), clean, sensor, color.sum() / 3, pixel)
    sharp = _displace(next(keys), sensor, invert(clean.depth), pixel)
    seen = _smear(next(keys), sensor, sharp, color, pixel)

    luck, other_luck = smooth_noise(next(keys), (2, *shape), 1.2 * pixel)
    mixed = blur(seen, 0.7 * pixel, 0.7 * pixel)
    outline = jnp.abs(mixed - seen) > 0.006 * seen
    seen = jnp.where(outline & (jax.nn.sigmoid(1.7 * luck) < sensor.flying), mixed, seen)

    seen = _disturb(next(keys), sensor, seen, weakness, pixel)

    near_outline = outline | (blur(outline * 1.0, sensor.gap * pixel, sensor.gap * pixel) > 0.12)
    lost = near_outline & (jax.nn.sigmoid(1.7 * other_luck) < sensor.outline_holes)
    lost |= weakness * sensor.fragility > 0.9
    lost |= _hidden(next(keys), sensor, sharp, clean.camera, pixel) | (sharp == 0)
    return jnp.where(lost | (seen < 1 / 60) | (seen * sensor.nearest > 1), 0, jnp.round(invert(seen), 3))
