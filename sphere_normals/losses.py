"""Losses for each pixel. Callers mask them, after putting something harmless where there is no target."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

type Map = Float[Array, "..."]
MISLEADING = 0.02  # A measurement that is off by more than this share of the depth.


class Shares(NamedTuple):
    """What each loss of the RGB-D network weighs, beside that of its final normals."""

    direct: float = 0.15  # The head's own normals, so that it learns even where the plane fits outvote it.
    measured_depth: float = 0.4
    hole_depth: float = 0.8  # Holes are a fifth of the pixels, and most of the error.
    misled: float = 1.7  # A factor where the sensor is wrong, as on glass: such pixels are too few to be heard.
    color_only: float = 0.4
    confidence: float = 0.1  # This and the rest are small, so that they do not pull the features from the answers.
    calibration: float = 0.05
    depth_calibration: float = 0.02


SHARES = Shares()


def pixel_mean(values: Map, mask: Bool[Array, "..."]) -> Float[Array, ""]:
    """The sum under the mask over the count of all pixels, so that equal shards of a batch average exactly."""
    return jnp.where(mask, values, 0).mean()


def tempered_angle_loss(angle: Map, expected: Map) -> Map:
    """The angle over the root of its expected size.

    Each pixel's best answer is that of the plain angle, but hopeless pixels no longer drown the gradient.
    """
    return angle * jax.lax.rsqrt(jax.lax.stop_gradient(expected) + 0.1)


def example_weight(loss: Float[Array, "b h w"]) -> Float[Array, "b 1 1"]:
    """Falls as an example's mean loss grows. Else the worst tenth makes three quarters of the gradient's noise."""
    return 0.5 / (0.2 + jax.lax.stop_gradient(loss).mean((1, 2), keepdims=True))


def calibration_loss(angle: Map, expected: Map) -> Map:
    """The negative log likelihood of an exponential law, which is least when `expected` is the mean angle."""
    expected += 1e-3
    return jax.lax.stop_gradient(angle) / expected + jnp.log(expected)


def depth_calibration_loss(error: Map, expected: Map) -> Map:
    """The same for relative depth errors, times the root of the expected one.

    Those span four powers of ten, and a plain likelihood would attend only to the least. The best answer is unchanged.
    """
    expected += 2e-4
    return jax.lax.stop_gradient(jnp.sqrt(expected / 0.01)) * (
        jax.lax.stop_gradient(error) / expected + jnp.log(expected)
    )


def depth_loss(depth: Map, target: Map) -> Map:
    """Relative error, with extra weight on the first 2%, where the measured surfaces lie."""
    error = jnp.abs(jnp.log(depth / target))
    return 0.5 * (jnp.sqrt(1 + error / 0.02) - 1) + 3 * error


def confidence_loss(logit: Map, sensor_depth: Map, target_depth: Map) -> Map:
    """Cross-entropy against the sensor's true error: trusted up to 1% of the depth, and not at all from 3%."""
    deserved = jnp.clip((0.03 - jnp.abs(sensor_depth / target_depth - 1)) / 0.02, 0, 1)
    return jax.nn.softplus(logit) - deserved * logit


def wrapped_angle_loss(angles: tuple[Map, Map], target: tuple[Map, Map]) -> Map:
    """The CGSA paper's loss on (azimuth, elevation). The azimuth's error is taken the short way round the circle."""
    turn = jnp.abs(angles[0] - target[0])
    return 2 * jnp.minimum(turn, 2 * jnp.pi - turn) + jnp.abs(angles[1] - target[1])


def balanced_edge_loss(logit: Map, edge: Bool[Array, "..."], known: Bool[Array, "..."]) -> Map:
    """HED's cross-entropy over the last two axes, which weighs each class by the other's share of the picture."""
    share = (edge & known).sum((-2, -1), keepdims=True) / jnp.maximum(known.sum((-2, -1), keepdims=True), 1)
    return jnp.where(edge, (1 - share) * jax.nn.softplus(-logit), share * jax.nn.softplus(logit))
