"""The whole prediction as one pure function: frames of any size in, through the working grid, and out again."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import mean_pool, pad_to_multiple, pool_inverse_depth
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.rgbd import RGBDNetwork
from sphere_normals.models.upsample import Surfels, upsample

_FACTORS = (1, 2, 3, 4, 6, 8, 12, 16)  # From the depth map to the working grid.


class Prediction(NamedTuple):
    """On the colour image's grid, or without colour on the depth's. Axes: x right, y down, z forward."""

    normals: Float[Array | np.ndarray, "*batch h w 3"]
    """Unit vectors that face the camera."""
    depth: Float[Array | np.ndarray, "*batch h w"]
    """Denoised and completed, in metres. All 0 if the frame has no measurement, since its scale is then unknown."""
    confidence: Float[Array | np.ndarray, "*batch h w"]
    """Trust in the sensor's depth, 0 to 1."""
    expected_error_deg: Float[Array | np.ndarray, "*batch h w"]
    """The mean angle by which such a normal is off."""
    measured: Bool[Array | np.ndarray, "*batch h w"]
    """Where the sensor had a value. The rest is inferred."""
    doubtful_share: Float[Array | np.ndarray, "*batch"]
    """The share of positions whose features CGSA repaired, at its finest scale."""


def working_factor(pixels: int, config: NetworkConfig) -> int:
    """By how much a depth map of so many pixels is pooled."""
    return min(_FACTORS, key=lambda factor: abs(math.log(pixels / factor**2 / config.working_pixels)))


def _nearest(image: Array, height: int, width: int) -> Array:
    return jax.image.resize(image, (len(image), height, width), "nearest")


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
    factor, inverse_depth = working_factor(height * width, config), invert(depth)
    small_depth = pool_inverse_depth(inverse_depth, factor)

    guide = None if color is None else Vec3.of(color) / 255
    if guide is None:
        small_color = Vec3(*[jnp.zeros_like(small_depth)] * 3)
    else:
        small_color = guide.map(lambda channel: mean_pool(jax.image.resize(channel, depth.shape, "linear"), factor))

    padded_depth = pad_to_multiple(small_depth, config.stride)
    padded_color = small_color.map(lambda channel: pad_to_multiple(channel, config.stride, "edge"))
    steps = width / factor / camera.width, height / factor / camera.height
    working = camera.scaled(*steps, padded_depth.shape[2], padded_depth.shape[1])
    estimate: Any = RGBDNetwork(config).apply(params, padded_color.stack(), padded_depth, working)

    _, rows, columns = small_depth.shape
    coarse = Surfels(estimate.normals, invert(estimate.depth), estimate.expected_error, estimate.confidence)
    fine = upsample(
        jax.tree.map(lambda image: image[:, :rows, :columns], coarse),
        small_color,
        replace(working, width=columns, height=rows).rays().direction,
        guide,
        inverse_depth if same_grid else None,
        camera.rays().direction,
        steps,
    )
    sensed = _nearest(inverse_depth, camera.height, camera.width)
    # Pooling hides a lone wrong pixel from the network, but not from this comparison.
    agreement = (2 - jnp.abs(sensed - fine.inverse_depth) / (0.05 * sensed + 1e-12)).clip(0, 1)
    return Prediction(
        normals=fine.normal.stack(),
        depth=invert(fine.inverse_depth),
        confidence=jnp.where(sensed > 0, jnp.minimum(fine.confidence, agreement), 0),
        expected_error_deg=jnp.degrees(fine.expected_error),
        measured=sensed > 0,
        doubtful_share=estimate.doubtful_share,
    )
