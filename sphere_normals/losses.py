"""Losses for each pixel. Callers mask them, after putting something harmless where there is no target."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.lax import stop_gradient
from jaxtyping import Array, Bool, Float

from sphere_normals.geometry.filters import DOWN, RIGHT, correlate, shift
from sphere_normals.geometry.sphere import Angles
from sphere_normals.geometry.vector import Vec3

type PerPixel = Float[Array, "..."]

MISLEADING = 0.02  # A measurement that is off by more than this share of the depth.
KNOWN_NORMAL = 0.25  # The least squared length of a target. One is a unit vector, or 0 where it is unknown.
TEMPER_FLOOR_RAD = 0.1  # Added to the expected angle, so that the surest pixel's weight stays bounded.
EXAMPLE_GAIN = 0.5
EXAMPLE_FLOOR = 0.2  # With the gain, an example of mean loss 0.3 weighs 1, and none over 2.5.
RIPPLE_SPAN = 4  # Pixels. About half a period of the ripples that a sensor's noise leaves in normals.
RIPPLE_KNEE = 0.02  # A change of about 1°. Larger ones are mostly misplaced edges, which must not be blurred away.
RIPPLE_FLOOR = 1e-3  # Keeps the gradient finite where the error does not change.
CALIBRATION_FLOOR_RAD = 1e-3  # Without a floor, the likelihood of an exact answer has no bound.
DEPTH_CALIBRATION_FLOOR = 2e-4  # The same, as a share of the depth.
DISPLACED_SHARE = 0.4  # How often a real outline is taken to lie elsewhere than a simulated one would,
DISPLACED_TAPS = (1.0,) * 7  # by up to three pixels of the working grid, each as likely.
TYPICAL_DEPTH_ERROR = 0.01  # The expected relative error whose calibration weighs 1.
DEPTH_KNEE = 0.02  # The relative error at which the loss's concave part turns from a line to a root.
DEPTH_ROOT_WEIGHT = 0.5
DEPTH_LINEAR_WEIGHT = 3  # Keeps a pull on large errors, where the root has flattened.
DISTRUSTED_ERROR = 0.03  # A measurement that is off by this share of the depth deserves no trust.
TRUST_RAMP = 0.02  # One that is better by this much deserves it all.
AZIMUTH_WEIGHT = 2  # The paper's.


class Shares(NamedTuple):
    """What each loss of the RGB-D network weighs, beside that of its final normals."""

    direct: float = 0.15  # The head's own normals, so that it learns even where the plane fits outvote it.
    ripple: float = 0.03  # On a wall, it then pulls about as hard as the angle does.
    measured_depth: float = 0.4
    hole_depth: float = 0.8  # Holes are a fifth of the pixels, and most of the error.
    misled: float = 1.7  # A factor where the sensor is wrong, as on glass: such pixels are too few to be heard.
    color_only: float = 0.4
    confidence: float = 0.1  # This and the rest are small, so that they do not pull the features from the answers.
    calibration: float = 0.05
    depth_calibration: float = 0.02


SHARES = Shares()


def pixel_mean(values: PerPixel, mask: Bool[Array, "..."]) -> Float[Array, ""]:
    """The sum under the mask over the count of all pixels, so that equal shards of a batch average exactly."""
    return jnp.where(mask, values, 0).mean()


def tempered_angle_loss(angle: PerPixel, expected: PerPixel) -> PerPixel:
    """The angle over the root of its expected size.

    Each pixel's best answer is that of the plain angle, but hopeless pixels no longer drown the gradient.
    """
    return angle * jax.lax.rsqrt(stop_gradient(expected) + TEMPER_FLOOR_RAD)


def ripple_loss(error: Vec3, known: Bool[Array, "b h w"]) -> Float[Array, "b h w"]:
    """How much the normal's error changes over a few pixels, right and down.

    Ripples of half a degree hardly raise the mean angle, but they show on a wall, and flicker in a video.
    """

    def along(axis: int) -> Array:
        change = error.map(lambda part: shift(part, RIPPLE_SPAN, axis) - part)
        size = jnp.sqrt(change.dot(change) + RIPPLE_FLOOR**2) - RIPPLE_FLOOR
        return jnp.where(known & shift(known, RIPPLE_SPAN, axis), jnp.log1p(size / RIPPLE_KNEE), 0)

    return (along(RIGHT) + along(DOWN)) / 2


def example_weight(loss: Float[Array, "b h w"]) -> Float[Array, "b 1 1"]:
    """Falls as an example's mean loss grows. Else the worst tenth makes three quarters of the gradient's noise."""
    return EXAMPLE_GAIN / (EXAMPLE_FLOOR + stop_gradient(loss).mean((1, 2), keepdims=True))


def displaced_error(error: Float[Array, "b h w"], known: Bool[Array, "b h w"]) -> Float[Array, "b h w"]:
    """The error to expect if it may lie a few pixels aside, as it does where a real camera is a little misaligned.

    Without this a network is sure of the pixels right beside an outline. The mean error hardly changes.
    """

    def around(image: Array) -> Array:
        return correlate(correlate(jnp.where(known, image, 0), DISPLACED_TAPS, RIGHT), DISPLACED_TAPS, DOWN)

    nearby = around(stop_gradient(error)) / jnp.maximum(around(jnp.ones_like(error)), 1)
    return error + DISPLACED_SHARE * (nearby - error)


def _exponential_loss(error: PerPixel, expected: PerPixel) -> PerPixel:
    """The negative log likelihood of an exponential law, which is least when `expected` is the mean error."""
    return stop_gradient(error) / expected + jnp.log(expected)


def calibration_loss(angle: PerPixel, expected: PerPixel) -> PerPixel:
    """Teaches the expected angle, and leaves the angle itself alone."""
    return _exponential_loss(angle, expected + CALIBRATION_FLOOR_RAD)


def depth_calibration_loss(error: PerPixel, expected: PerPixel) -> PerPixel:
    """The same for relative depth errors, times the root of the expected one.

    Those span four powers of ten, and a plain likelihood would attend only to the least. The best answer is unchanged.
    """
    expected += DEPTH_CALIBRATION_FLOOR
    weight = stop_gradient(jnp.sqrt(expected / TYPICAL_DEPTH_ERROR))
    return weight * _exponential_loss(error, expected)


def depth_loss(depth: PerPixel, target: PerPixel) -> PerPixel:
    """Relative error, with extra weight on the first 2%, where the measured surfaces lie."""
    error = jnp.abs(jnp.log(depth / target))
    return DEPTH_ROOT_WEIGHT * (jnp.sqrt(1 + error / DEPTH_KNEE) - 1) + DEPTH_LINEAR_WEIGHT * error


def confidence_loss(logit: PerPixel, sensor_error: PerPixel) -> PerPixel:
    """Cross-entropy against the sensor's relative error: trusted up to 1% of the depth, and not at all from 3%."""
    deserved = jnp.clip((DISTRUSTED_ERROR - sensor_error) / TRUST_RAMP, 0, 1)
    return optax.sigmoid_binary_cross_entropy(logit, deserved)


def wrapped_angle_loss(angles: Angles, target: Angles) -> PerPixel:
    """The CGSA paper's loss. The azimuth's error is taken the short way round the circle."""
    turn = jnp.abs(angles.azimuth - target.azimuth)
    return AZIMUTH_WEIGHT * jnp.minimum(turn, 2 * jnp.pi - turn) + jnp.abs(angles.elevation - target.elevation)


def balanced_edge_loss(logit: PerPixel, edge: Bool[Array, "..."], known: Bool[Array, "..."]) -> PerPixel:
    """HED's cross-entropy over the last two axes, which weighs each class by the other's share of the picture."""
    share = (edge & known).sum((-2, -1), keepdims=True) / jnp.maximum(known.sum((-2, -1), keepdims=True), 1)
    return jnp.where(edge, 1 - share, share) * optax.sigmoid_binary_cross_entropy(logit, edge)
