"""Stereo by semi-global matching: a second picture is made from the first, and each pixel is searched for in it."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, correlate, gated_mean, shift
from sphere_normals.synthetic.cameras.holes import shadows
from sphere_normals.synthetic.fields import Map, blur, by_instance, smooth_noise, warp
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

type Costs = Float[Array, "disparities h w"]

_DISPARITIES = 32  # The costs of all are held at once. With half as many, depth is 3% off in the median.
_WIDEST_BASELINE = 0.25  # Metres.
_STEEPEST = 0.06  # Gradients are clipped here, as matchers do, so that one strong edge does not decide a block.
_BRIGHTNESS_COST = 0.25  # Beside that of the gradients, which the two cameras' exposures change less.
_LEAP_PENALTY = 4  # Times that of a step of one pixel, as OpenCV advises.
_SUBPIXELS = 16  # As OpenCV's matchers report disparity.
_FARTHEST_DISPARITY = 1.5  # In pixels. The parabola needs a cost on either side of the best.
_SPECKLED = 0.3  # Where more than this share of the neighbours leap in disparity, a match is dropped.
_OUTLINE = 0.02  # On a bare thing, a step in brightness of less is smoothed away.


def _first_picture(luck: Luck, grey: Map, clean: Rendering, pixel: float) -> Map:
    """Most real surfaces have a finer texture than ours, more in some places than in others. Some have none."""
    patchy = jnp.exp(0.7 * smooth_noise(luck.key(), grey.shape, 15 * pixel))
    soft = blur(grey, 0.6, 0.6)
    textured = soft + luck.log_between(0.003, 0.03) * patchy * smooth_noise(luck.key(), grey.shape, 0.8)

    def gate(axis: int) -> Map:
        return (jnp.abs(shift(grey, 1, axis) - grey) < _OUTLINE) * jnp.exp(-1 / (30 * pixel))

    gates = Gates(gate(RIGHT), gate(DOWN))
    (bare,) = gated_mean([grey], jnp.ones_like(grey), gates, gates)
    is_bare = by_instance(luck.key(), clean.instances, 1)[0] < luck.between(0, 0.8)
    return jnp.where(is_bare, blur(bare, 0.6, 0.6), textured)


def _second_picture(left: Map, disparity: Map) -> Map:
    """From a camera to the right. What only that camera sees gets an unrelated texture."""
    row, column = jnp.indices(left.shape)
    landing = jnp.round(column - disparity).astype(jnp.int32)
    nearest = jnp.full_like(left, -1).at[row, landing].max(disparity, mode="drop", wrap_negative_indices=False)
    nearest = jnp.where(nearest < 0, shift(nearest, 1, RIGHT), nearest)  # Stretching leaves cracks.
    return jnp.where(nearest < 0, left[::-1], warp(left, nearest, 0.0, order=1))


def _costs(left: Map, right: Map, count: int) -> Costs:
    def gradient(picture: Map) -> Map:
        return correlate(picture, (-1, 0, 1), RIGHT).clip(-_STEEPEST, _STEEPEST)

    def differences(first: Map, second: Map) -> Costs:
        columns = jnp.maximum(jnp.arange(first.shape[1]) - jnp.arange(count)[:, None], 0)
        return jnp.abs(first - second[:, columns].swapaxes(0, 1))

    return differences(gradient(left), gradient(right)) + _BRIGHTNESS_COST * differences(left, right)


def _over_blocks(luck: Luck, costs: Costs, pixel: float) -> Costs:
    radius = min(math.ceil(1.5 * pixel), 4)
    deviation = luck.between(0.5, 1.5) * pixel
    bell = jnp.exp(-0.5 * (jnp.arange(-radius, radius + 1) / deviation) ** 2)
    taps = jnp.unstack(bell / bell.sum())
    return correlate(correlate(costs, taps, RIGHT), taps, DOWN)


def _along_paths(costs: Costs, penalty: Array) -> Costs:
    """Hirschmüller's (2008) least cost of coming to each match, as a mean over four directions.

    A change of disparity is penalised, so a match is carried across bare patches: also that of the wrong surface.
    """

    def step(before: Float[Array, "disparities n"], line: Float[Array, "disparities n"]) -> tuple[Array, Array]:
        before -= before.min(0)
        padded = jnp.pad(before, ((1, 1), (0, 0)), constant_values=jnp.inf)
        changed = jnp.minimum(jnp.minimum(padded[:-2], padded[2:]) + penalty, _LEAP_PENALTY * penalty)
        total = line + jnp.minimum(before, changed)
        return total, total

    def path(axis: int, reverse: bool) -> Costs:
        lines = jnp.moveaxis(costs, axis, 0)
        return jnp.moveaxis(jax.lax.scan(step, jnp.zeros_like(lines[0]), lines, reverse=reverse)[1], 0, axis)

    return (path(RIGHT, False) + path(RIGHT, True) + path(DOWN, False) + path(DOWN, True)) / 4


def _best_match(costs: Costs, uniqueness: Array) -> Map:
    """The disparity of the least cost, refined by a parabola; or -1 if another match is nearly as good."""
    offsets = jnp.arange(len(costs))[:, None, None] - costs.argmin(0)
    least, before, after = (jnp.where(offsets == step, costs, 0).sum(0) for step in (0, -1, 1))
    rival = jnp.where(jnp.abs(offsets) > 1, costs, jnp.inf).min(0)
    fraction = ((before - after) / (2 * (before + after - 2 * least) + 1e-9)).clip(-0.5, 0.5)
    disparity = jnp.round(_SUBPIXELS * (fraction - offsets[0])) / _SUBPIXELS
    return jnp.where(rival > least * (1 + uniqueness), disparity, -1)


def _is_speckle(disparity: Map, pixel: float) -> Bool[Array, "h w"]:
    """Small patches that agree with nothing around them. A large wrong one stays."""
    right, down = (jnp.abs(shift(disparity, 1, axis) - disparity) > 1 for axis in (RIGHT, DOWN))
    return blur((right | down) * 1.0, 2 * pixel, 2 * pixel) > _SPECKLED


def match_stereo(key: PRNGKeyArray, exact: Map, grey: Map, clean: Rendering, pixel: float) -> Map:
    """Inverse depth from inverse depth; 0 where no match is found. The rig is set so that the scene fills its range."""
    luck = Luck(key)
    count = _DISPARITIES
    farthest = jnp.maximum(exact.mean() - 2.5 * exact.std(), exact.min())
    nearest = jnp.minimum(exact.mean() + 3.5 * exact.std(), exact.max())
    gain = (count - 4) * luck.between(0.7, 1) / (nearest - farthest + 1e-6)
    gain = jnp.minimum(gain, _WIDEST_BASELINE * jnp.asarray(clean.camera.matrix)[0, 0])
    disparity = _FARTHEST_DISPARITY + gain * (exact - farthest)

    left = _first_picture(luck, grey, clean, pixel)
    pair = jnp.stack([left, _second_picture(left, disparity.clip(0)) * luck.between(0.97, 1.03)])
    left, right = pair + luck.log_between(0.001, 0.006) * jax.random.normal(luck.key(), pair.shape)
    costs = _along_paths(_over_blocks(luck, _costs(left, right, count), pixel), luck.log_between(0.006, 0.12))
    found = _best_match(costs, luck.log_between(0.02, 0.2))

    # A check from right to left drops what one camera cannot see.
    hidden = shadows(disparity, 1, jnp.asarray(False)) & luck.chance(0.85)
    in_range = (found > 0.5) & (found < count - 1.5) & (exact > 0)
    is_kept = in_range & ~hidden & ~_is_speckle(found, pixel)

    # Real matchers try up to eight times our disparities, so a right match is that much finer.
    finer = disparity + (found - disparity) * luck.log_between(1 / 8, 1)
    found = jnp.where(jnp.abs(found - disparity) < 1, finer, found)
    inverse_depth = jnp.maximum(farthest + (found - _FARTHEST_DISPARITY) / gain, 0)
    return jnp.where(is_kept, inverse_depth, 0)
