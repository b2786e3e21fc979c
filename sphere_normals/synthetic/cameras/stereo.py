"""Stereo by block matching: a second picture is made from the first, and each pixel is searched for in it."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.filters import DOWN, RIGHT, correlate, shift
from sphere_normals.geometry.pooling import mean_pool, repeat
from sphere_normals.synthetic.cameras.holes import shadows
from sphere_normals.synthetic.fields import Map, blur, smooth_noise, warp
from sphere_normals.synthetic.luck import Luck

type Costs = Float[Array, "disparities h w"]

_DISPARITIES = 32  # The costs of all are held at once. With half as many, depth is 3% off in the median.
_WIDEST_BASELINE = 0.25  # Metres.
_STEEPEST = 0.06  # Gradients are clipped here, as matchers do, so that one strong edge does not decide a block.
_BRIGHTNESS_COST = 0.25  # Beside that of the gradients, which the two cameras' exposures change less.
_WIDE_BLOCK = 4  # Times the small one's side.
_SUBPIXELS = 16  # As OpenCV's matchers report disparity.
_FARTHEST_DISPARITY = 1.5  # In pixels. The parabola needs a cost on either side of the best.
_WILD_PIXELS = 3  # A match that is off by more is a mistake, not noise.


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
    """Sums over a small block, and a little over a wide one, which carries a match across bare patches."""
    radius = min(math.ceil(1.5 * pixel), 4)
    deviation = luck.between(0.5, 1.5) * pixel
    bell = jnp.exp(-0.5 * (jnp.arange(-radius, radius + 1) / deviation) ** 2)
    taps = jnp.unstack(bell / bell.sum())
    small = correlate(correlate(costs, taps, RIGHT), taps, DOWN)
    wide = repeat(correlate(correlate(mean_pool(small, _WIDE_BLOCK), taps, RIGHT), taps, DOWN), _WIDE_BLOCK)
    return small + luck.log_between(0.05, 1) * wide[:, : small.shape[1], : small.shape[2]]


def _best_match(costs: Costs, uniqueness: Array) -> Map:
    """The disparity of the least cost, refined by a parabola; or -1 if another match is nearly as good."""
    offsets = jnp.arange(len(costs))[:, None, None] - costs.argmin(0)
    least, before, after = (jnp.where(offsets == step, costs, 0).sum(0) for step in (0, -1, 1))
    rival = jnp.where(jnp.abs(offsets) > 1, costs, jnp.inf).min(0)
    fraction = ((before - after) / (2 * (before + after - 2 * least) + 1e-9)).clip(-0.5, 0.5)
    disparity = jnp.round(_SUBPIXELS * (fraction - offsets[0])) / _SUBPIXELS
    return jnp.where(rival > least * (1 + uniqueness), disparity, -1)


def match_blocks(key: PRNGKeyArray, exact: Map, grey: Map, camera: Camera, pixel: float) -> Map:
    """Inverse depth from inverse depth; 0 where no match is found. The rig is set so that the scene fills its range."""
    luck = Luck(key)
    count = _DISPARITIES
    farthest = jnp.maximum(exact.mean() - 2.5 * exact.std(), exact.min())
    nearest = jnp.minimum(exact.mean() + 3.5 * exact.std(), exact.max())
    gain = (count - 4) * luck.between(0.7, 1) / (nearest - farthest + 1e-6)
    gain = jnp.minimum(gain, _WIDEST_BASELINE * jnp.asarray(camera.matrix)[0, 0])
    disparity = _FARTHEST_DISPARITY + gain * (exact - farthest)

    # Real surfaces have a finer texture than ours, more in some places than in others.
    patchy = jnp.exp(0.7 * smooth_noise(luck.key(), exact.shape, 15 * pixel))
    left = blur(grey, 0.6, 0.6) + luck.log_between(0.003, 0.03) * patchy * smooth_noise(luck.key(), exact.shape, 0.8)
    pair = jnp.stack([left, _second_picture(left, disparity.clip(0)) * luck.between(0.97, 1.03)])
    left, right = pair + luck.log_between(0.001, 0.004) * jax.random.normal(luck.key(), pair.shape)
    found = _best_match(_over_blocks(luck, _costs(left, right, count), pixel), luck.between(0.03, 0.25))

    # A check from right to left drops what one camera cannot see, and a filter for speckles most wild matches.
    is_wild = (jnp.abs(found - disparity) > _WILD_PIXELS) & (smooth_noise(luck.key(), exact.shape, 2 * pixel) < 1)
    is_wild &= jnp.abs(found - blur(disparity, 3 * pixel, 3 * pixel)) > _WILD_PIXELS
    hidden = shadows(disparity, 1, jnp.asarray(False)) & luck.chance(0.85)
    in_range = (found > 0.5) & (found < count - 1.5) & (exact > 0)
    inverse_depth = jnp.maximum(farthest + (found - _FARTHEST_DISPARITY) / gain, 0)
    return jnp.where(in_range & ~hidden & ~is_wild, inverse_depth, 0)
