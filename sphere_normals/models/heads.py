"""From the decoders' features to normals, depth and expected error on the working grid."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_integral, gated_mean, shift
from sphere_normals.geometry.planes import slopes_from_normal
from sphere_normals.geometry.pooling import repeat
from sphere_normals.geometry.sphere import face_camera, fixed_chart, ray_chart, vector_from_angles
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.cues import Cues
from sphere_normals.models.layers import SMALL, Features, Map


class Maps(nn.Module):
    """`count` images at twice the features' resolution, in float32 whatever the features are."""

    count: int

    @nn.compact
    def __call__(self, x: Features) -> list[Map]:
        batch, height, width, _ = x.shape
        cells = nn.Dense(4 * self.count, kernel_init=SMALL, dtype=jnp.float32, name="project")(x)
        maps = cells.reshape(batch, height, width, self.count, 2, 2).transpose(3, 0, 1, 4, 2, 5)
        # Indexing would give each map a gradient the size of them all.
        return list(jnp.unstack(maps.reshape(self.count, batch, 2 * height, 2 * width)))


def _positive(x: Array) -> Array:
    """An exponential that cannot overflow."""
    return jnp.exp(8 * jnp.tanh(x / 8))


def _as_angle(logit: Map) -> Map:
    return jnp.pi / 2 * nn.sigmoid(logit - 2)


def _two_rounds(right: Map, down: Map, damping: Map) -> tuple[Gates, Gates]:
    """Gates from logits, and the same gates with a shorter reach."""
    gates = Gates(nn.sigmoid(3 * right), nn.sigmoid(3 * down))
    return gates, Gates(gates.right * damping, gates.down * damping)


def _half_turn(logit: Map) -> Map:
    """An angle from -π/2 to π/2."""
    return jnp.pi * (nn.sigmoid(2 * logit) - 0.5)


def normal_about_ray(azimuth_logit: Map, elevation_logit: Map, ray: Vec3) -> Vec3:
    # A little past ±π/2, so that a surface seen edge on does not saturate the sigmoid.
    angles = 1.3 * _half_turn(azimuth_logit), 1.3 * _half_turn(elevation_logit)
    return ray_chart(ray).outward(vector_from_angles(*angles))


class Normals(NamedTuple):
    final: Vec3
    direct: Vec3  # The spherical head's own answer, before plane fits are blended in.
    expected_error: Map  # Radians.
    features: Features  # What the head read them from.


class NormalHead(nn.Module):
    """Predicts a normal, blends it with the plane fits, and averages the blend up to learned creases."""

    form: str
    refine: bool = True

    def _direct(self, x: Features, ray: Vec3) -> Vec3:
        if self.form == "vector":
            return (Vec3(*Maps(3, name="direct")(x)) - ray).unit()
        azimuth, elevation = Maps(2, name="direct")(x)
        if self.form == "fixed-angles":
            return fixed_chart().outward(vector_from_angles(2 * _half_turn(azimuth), _half_turn(elevation)))
        return normal_about_ray(azimuth, elevation, ray)

    @nn.compact
    def __call__(self, x: Features, color: Features, cues: Cues) -> Normals:
        # A second look at the inputs places each edge within its cell.
        detail = nn.Dense(x.shape[-1], name="detail")(jnp.concatenate([x, cues.features[0], color], -1))
        x = jnp.concatenate([x, nn.relu(detail)], -1)
        direct = self._direct(x, cues.rays.direction)
        if not self.refine:
            return Normals(direct, direct, _as_angle(Maps(1, name="error")(x)[0]), x)
        *votes, right, down, reach, sureness, error = Maps(len(cues.fits) + 5, name="mixing")(x)
        blend = direct
        for fit, vote in zip(cues.fits, votes, strict=True):
            factor = vote.shape[-1] // fit.support.shape[-1]
            offer = (fit.normal * fit.support**2).map(lambda part, factor=factor: repeat(part, factor))
            blend += offer * _positive(2 * vote - 1)
        blend = blend.unit()

        mean = Vec3(
            *gated_mean(blend.parts, _positive(2 * sureness), *_two_rounds(right, down, nn.sigmoid(3 * reach + 1)))
        )
        final = face_camera(mean, cues.rays.direction)

        # Disagreement among the votes is evidence of error that the features cannot hold.
        doubts = jax.lax.stop_gradient((1 - mean.dot(mean), 1 - final.dot(direct)))
        gains = self.param("doubt_gains", nn.initializers.constant(0.05), (len(doubts),))
        error += sum(gain * (jnp.log(jnp.abs(doubt) + 1e-4) + 4) for gain, doubt in zip(gains, doubts, strict=True))
        return Normals(final, direct, _as_angle(error), x)


def _roughness(image: Map) -> Map:
    """The sum of the steps to a pixel's neighbours."""
    inside = jnp.ones_like(image)
    ways = [(way, axis) for axis in (RIGHT, DOWN) for way in (-1, 1)]
    return sum((jnp.abs(shift(image, *way) - image) * shift(inside, *way) for way in ways), 0 * inside)


class Depths(NamedTuple):
    log_depth: Map
    expected_error: Map  # Of the log depth, and so relative. NaN from a network that has no such estimate.


class DepthHead(nn.Module):
    """Log depth: measurements and the decoder's guesses, carried along the normals up to learned jumps."""

    with_error: bool

    def _review(self, x: Features, cues: Cues, normals: Normals, log_depth: Map) -> Depths:
        """Goes back to the measurement where that is the better, and says how far off the outcome may be."""
        keep, error = Maps(2, name="review")(x)
        disagreement = cues.measured * (cues.log_depth - log_depth)
        log_depth += nn.sigmoid(2 * keep - 4) * disagreement
        # As for the normals, some evidence of error arises only after the features.
        jump = _roughness(log_depth)
        doubts = jax.lax.stop_gradient((jnp.abs(disagreement), jump, normals.expected_error / 10))
        gains = self.param("doubt_gains", nn.initializers.constant(0.2), (len(doubts),))
        error = 2 * error + sum(gain * jnp.log(doubt / 0.01 + 0.2) for gain, doubt in zip(gains, doubts, strict=True))
        return Depths(log_depth, 0.01 * jnp.exp(5 * jnp.tanh(error / 5)))  # From 0.007% to 150%.

    @nn.compact
    def __call__(self, x: Features, cues: Cues, normals: Normals) -> Depths:
        x = jnp.concatenate([x, normals.features], -1)  # A jump in depth lies where those have placed an edge.
        change, trust, daring, right, down, reach = Maps(6, name="mixing")(x)
        measured, guessed = cues.measured * _positive(2 * trust), _positive(2 * daring - 4)
        weight = measured + guessed
        slopes = slopes_from_normal(jax.lax.stop_gradient(normals.final), cues.rays)
        rounds = _two_rounds(right + 0.3, down + 0.3, 3 / (3 + _positive(-3 * reach)))
        log_depth = gated_integral(cues.log_depth + jnp.tanh(change / 4) * guessed / weight, weight, slopes, *rounds)
        # Integrating a surface seen edge on must not run off to infinity.
        log_depth = cues.log_depth + 2 * jnp.tanh((log_depth - cues.log_depth) / 2)
        if not self.with_error:
            return Depths(log_depth, jnp.full_like(log_depth, jnp.nan))
        return self._review(x, cues, normals, log_depth)
