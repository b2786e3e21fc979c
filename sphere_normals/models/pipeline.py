"""The whole prediction as one pure function: frames of any size in, through the working grid, and out again."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped, UInt8

from sphere_normals.frames.prediction import Prediction
from sphere_normals.geometry.bands import Taps, in_bands, linear_taps, take_nearest
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import mean_pool, pad_to_multiple, pool_inverse_depth
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.layers import Map
from sphere_normals.models.rgbd import RGBDNetwork
from sphere_normals.models.upsample import Coarse, Surfels, upsample

_FACTORS = (1, 2, 3, 4, 6, 8, 12, 16)  # From the depth map to the working grid.


class _Inputs(NamedTuple):
    """On the output grid, or a band of it."""

    depth: Map
    color: Shaped[Array, "b h w 3"] | None
    row: Float[Array, "1 h 1"]


def working_factor(pixels: int, config: NetworkConfig) -> int:
    """By how much a depth map of so many pixels is pooled."""
    return min(_FACTORS, key=lambda factor: abs(math.log(pixels / factor**2 / config.working_pixels)))


def _shrunk(channel: Map, height: int, width: int) -> Map:
    """Whole factors of 2 go first, since a resize's cost for each pixel grows with the picture's side."""
    while (
        channel.shape[1] >= 2 * height and channel.shape[2] >= 2 * width and not any(n % 2 for n in channel.shape[1:])
    ):
        channel = mean_pool(channel, 2)
    return jax.image.resize(channel, (len(channel), height, width), "linear")


def _on_working_grid(
    params: Any, config: NetworkConfig, color: Vec3, inverse_depth: Map, camera: Camera
) -> tuple[Surfels, Float[Array, "b"]]:
    """The network on maps of any size, and its doubtful share."""
    padded_depth = pad_to_multiple(inverse_depth, config.stride)
    padded_color = color.map(lambda channel: pad_to_multiple(channel, config.stride, "edge"))
    padded_camera = replace(camera, width=padded_depth.shape[2], height=padded_depth.shape[1])
    estimate: Any = RGBDNetwork(config).apply(params, padded_color.stack(), padded_depth, padded_camera)
    surfels = Surfels(estimate.normals, invert(estimate.depth), estimate.expected_error, estimate.confidence)
    return jax.tree.map(lambda image: image[:, : camera.height, : camera.width], surfels), estimate.doubtful_share


def predict(
    params: Any,
    config: NetworkConfig,
    color: UInt8[Array, "b H W 3"] | Float[Array, "b H W 3"] | None,
    depth: Float[Array, "b h w"],
    camera: Camera,
) -> Prediction:
    """`color` is 0 to 255. `camera` has the batch axis and the output's size. Depth is finite, and 0 in holes."""
    _, height, width = depth.shape
    same_grid = (height, width) == (camera.height, camera.width)
    factor = working_factor(height * width, config)
    small_depth = pool_inverse_depth(invert(depth), factor)
    if color is None:
        small_color = Vec3(*[jnp.zeros_like(small_depth)] * 3)
    else:
        small_color = (Vec3.of(color) / 255).map(lambda channel: mean_pool(_shrunk(channel, height, width), factor))

    across, down = width / factor / camera.width, height / factor / camera.height
    working = camera.scaled(across, down, small_depth.shape[2], small_depth.shape[1])
    surfels, doubtful_share = _on_working_grid(params, config, small_color, small_depth, working)
    columns = linear_taps(camera.width, across, working.width)

    def finish(coarse: Coarse, band: _Inputs, rows: tuple[Taps, Taps]) -> tuple[Array, ...]:
        sensed, guide = invert(band.depth), None if band.color is None else Vec3.of(band.color) / 255
        ray = camera.unproject(camera.pixels()[0], band.row[0])
        fine = upsample(coarse, rows, columns, ray, guide, sensed if same_grid else None)
        # Pooling hides a lone wrong pixel from the network, but not from this comparison.
        agreement = (2 - jnp.abs(sensed - fine.inverse_depth) / (0.05 * sensed + 1e-12)).clip(0, 1)
        confidence = jnp.where(sensed > 0, jnp.minimum(fine.confidence, agreement), 0)
        return fine.normal.stack(), invert(fine.inverse_depth), confidence, jnp.degrees(fine.expected_error), sensed > 0

    coarse = Coarse(surfels, surfels.plane(working.unproject(*working.pixels())), small_color)
    inputs = _Inputs(take_nearest(depth, camera.height, camera.width), color, camera.pixels()[1][None])
    return Prediction._make((*in_bands(finish, coarse, inputs, down), doubtful_share))
