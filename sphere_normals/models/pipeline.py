"""The whole prediction as one pure function: frames of any size in, through the working grid, and out again."""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped, UInt8

from sphere_normals.compiling import stored
from sphere_normals.frames.prediction import Prediction
from sphere_normals.geometry.bands import Taps, in_bands, linear_taps, take_nearest
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import enlarge_inverse_depth, mean_pool, pad_to_multiple, pool_inverse_depth
from sphere_normals.geometry.sphere import face_camera
from sphere_normals.geometry.vector import Vec3
from sphere_normals.geometry.wide import TamedCamera, true_normals
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.layers import Map, Params
from sphere_normals.models.rgbd import Estimate, RGBDNetwork
from sphere_normals.models.upsample import Coarse, Surfels, upsample

_FACTORS = (1, 2, 3, 4, 6, 8, 12, 16)  # From the depth map to the working grid.
_UNKNOWN_DEG = 90.0  # The most that the network ever expects.


class _Inputs(NamedTuple):
    """On the output grid, or a band of it."""

    depth: Map
    color: Shaped[Array, "b h w 3"] | None
    row: Float[Array, "1 h 1"]


class _Outputs(NamedTuple):
    """The images of a `Prediction`, or a band of them."""

    normals: Float[Array, "b h w 3"]
    depth: Map
    confidence: Map
    expected_error_deg: Map
    measured: Map
    expected_depth_error: Map


def working_factor(pixels: int, config: NetworkConfig) -> int:
    """By how much a depth map of so many pixels is pooled."""
    return min(_FACTORS, key=lambda factor: abs(math.log(pixels / factor**2 / config.working_pixels)))


def _fine_enough(inverse_depth: Map, camera: Camera, config: NetworkConfig) -> Map:
    """A network with a backbone reads the picture at its own working size, however few pixels the depth has."""
    if not config.has_backbone or 2 * inverse_depth[0].size >= config.working_pixels:
        return inverse_depth
    pixels = camera.height * camera.width
    zoom = max(round(math.sqrt(config.working_pixels / pixels)), 1) / working_factor(pixels, config)
    return enlarge_inverse_depth(inverse_depth, max(round(camera.height * zoom), 1), max(round(camera.width * zoom), 1))


def _resized(channel: Map, height: int, width: int) -> Map:
    """Whole factors of 2 go first, since a resize's cost for each pixel grows with the picture's side."""
    while (
        channel.shape[1] >= 2 * height and channel.shape[2] >= 2 * width and not any(n % 2 for n in channel.shape[1:])
    ):
        channel = mean_pool(channel, 2)
    return jax.image.resize(channel, (len(channel), height, width), "linear")


def _on_working_grid(
    params: Params, config: NetworkConfig, color: Vec3, inverse_depth: Map, camera: Camera
) -> tuple[Surfels, Float[Array, "b"]]:
    """The network on maps of any size, and its doubtful share."""
    padded_depth = pad_to_multiple(inverse_depth, config.stride)
    padded_color = color.map(lambda channel: pad_to_multiple(channel, config.stride, "edge"))
    padded_camera = replace(camera, width=padded_depth.shape[2], height=padded_depth.shape[1])
    has_lens = camera.distortion is not None
    seen_by = TamedCamera.of(padded_camera) if has_lens else padded_camera
    estimate = cast(Estimate, RGBDNetwork(config).apply(params, padded_color.stack(), padded_depth, seen_by))
    surfels = Surfels(
        true_normals(estimate.normals, padded_camera) if has_lens else estimate.normals,
        invert(estimate.depth),
        estimate.expected_error_rad,
        estimate.confidence,
        estimate.relative_depth_error,
    )
    return jax.tree.map(lambda image: image[:, : camera.height, : camera.width], surfels), estimate.doubtful_share


def _outputs(fine: Surfels, sensor_depth: Map) -> _Outputs:
    """Where the sensor says "too near" or "too far", the network saw a hole, and has filled it from the wrong place."""
    sensed = invert(sensor_depth)
    is_out_of_range = jnp.abs(sensor_depth) == jnp.inf
    depth = jnp.where(sensor_depth == -jnp.inf, 0, invert(fine.inverse_depth))  # Nothing is painted over an obstacle.
    # Pooling hides a lone wrong pixel from the network, but not from this comparison.
    agreement = (2 - jnp.abs(sensed - fine.inverse_depth) / (0.05 * sensed + 1e-12)).clip(0, 1)
    return _Outputs(
        normals=fine.normal.stack(),
        depth=depth,
        confidence=jnp.where(sensed > 0, jnp.minimum(fine.confidence, agreement), 0),
        expected_error_deg=jnp.where(is_out_of_range, _UNKNOWN_DEG, jnp.degrees(fine.expected_error_rad)),
        measured=sensed > 0,
        expected_depth_error=fine.relative_depth_error * jnp.where((depth > 0) & ~is_out_of_range, depth, jnp.inf),
    )


def predict(
    params: Params,
    config: NetworkConfig,
    color: UInt8[Array, "b H W 3"] | Float[Array, "b H W 3"] | None,
    depth: Float[Array, "b h w"],
    camera: Camera,
) -> Prediction[Array]:
    """`color` is 0 to 255. `camera` has the batch axis and the output's size.

    Depth is 0 in holes, -inf where it is too near to measure, and +inf where it is too far.
    """
    same_grid = depth.shape[1:] == (camera.height, camera.width)
    inverse_depth = _fine_enough(invert(depth), camera, config)
    _, height, width = inverse_depth.shape
    factor = working_factor(height * width, config)
    small_depth = pool_inverse_depth(inverse_depth, factor)
    if color is None:
        small_color = Vec3(*[jnp.zeros_like(small_depth)] * 3)
    else:
        small_color = (Vec3.of(color) / 255).map(lambda channel: mean_pool(_resized(channel, height, width), factor))

    across, down = width / factor / camera.width, height / factor / camera.height
    working = camera.scaled(across, down, small_depth.shape[2], small_depth.shape[1])
    surfels, doubtful_share = _on_working_grid(params, config, small_color, small_depth, working)
    columns = linear_taps(camera.width, across, working.width)

    def finish(coarse: Coarse, band: _Inputs, rows: tuple[Taps, Taps]) -> _Outputs:
        sensed, guide = invert(band.depth), None if band.color is None else Vec3.of(band.color) / 255
        ray = camera.unproject(camera.pixels()[0], band.row[0])
        return _outputs(upsample(coarse, rows, columns, ray, guide, sensed if same_grid else None), band.depth)

    inputs = _Inputs(take_nearest(depth, camera.height, camera.width), color, camera.pixels()[1][None])
    if across == down == 1:
        outputs = _outputs(surfels._replace(normal=face_camera(surfels.normal, camera.rays().direction)), inputs.depth)
    else:
        coarse = stored(Coarse(surfels, surfels.plane(working.unproject(*working.pixels())), small_color))
        outputs = in_bands(finish, coarse, inputs, down)
    return Prediction(**outputs._asdict(), doubtful_share=doubtful_share)
