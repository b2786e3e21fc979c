"""Losses for each pixel. Callers mask them, after putting something harmless where there is no target."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

type Map = Float[Array, "..."]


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
