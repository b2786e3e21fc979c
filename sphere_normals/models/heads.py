"""From the decoders' features to normals, depth and expected error on the working grid.

A fresh layer's outputs are near 0, so each offset here sets where training starts, and each gain how fast it moves.
Stored weights were trained with them, so none can change.
"""

import functools
from typing import NamedTuple, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from sphere_normals.compiling import stored
from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_integral, gated_mean, shift
from sphere_normals.geometry.planes import PlaneFit, slopes_from_normal
from sphere_normals.geometry.pooling import repeat
from sphere_normals.geometry.sphere import face_camera, fixed_chart, ray_chart, vector_from_angles
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import HeadForm
from sphere_normals.models.cues import Cues
from sphere_normals.models.layers import SMALL, Affine, Features, Joined, Map

LOG_WEIGHT_BOUND = 8  # Weights lie within e^±8, so sums of them over a frame cannot overflow.
GATE_GAIN = 3
ANGLE_GAIN = 2
ANGLE_OVERSHOOT = 1.3  # Angles reach a little past ±π/2, so that a surface seen edge on does not saturate the sigmoid.

# The head for normals.
VOTE = Affine(2, -1)  # At first a plane fit weighs 0.37 of the head's own normal.
SURENESS_GAIN = 2
NORMAL_REACH = Affine(3, 1)  # At first the second round's gates pass 0.73 of what the first's do.
ANGLE_ERROR_OFFSET = -2  # At first the expected error is 11°.
NORMAL_DOUBT_GAIN = 0.05  # At first; it is learned.
NORMAL_DOUBT_FLOOR = 1e-4  # Keeps the logarithm finite where all agree.
NORMAL_DOUBT_OFFSET = 4  # A doubt of e^-4 is evidence neither way.

# The head for depth. Lengths are those of log depth, and so relative.
TRUST_GAIN = 2
DARING = Affine(2, -4)  # At first a guess weighs 2% of a measurement.
GUESS_UNIT = 4
DEPTH_GATE_OFFSET = 0.3  # At first a gate passes 0.71.
DEPTH_REACH_GAIN = 3
DEPTH_REACH_ODDS = 3  # At first the second round's gates pass 3/4 of what the first's do.
MOST_CORRECTION = 2  # Integrating a surface seen edge on must not run off to infinity.
KEEP = Affine(2, -4)  # At first 2% of the way back to the measurement, so that a trained network can gain this part.
DEPTH_ERROR_UNIT = 0.01
DEPTH_ERROR_GAIN = 2
DEPTH_ERROR_BOUND = 5  # The expected error lies within e^±5 units: from 0.007% to 150%.
DEPTH_DOUBT_GAIN = 0.2  # At first; it is learned.
DEPTH_DOUBT_FLOOR = 0.2  # In units. Keeps the logarithm finite.
RADIANS_PER_DEPTH_ERROR = 10  # A normal's doubt of 0.1 rad counts like a depth's of 1%.


class ToMaps(nn.Module):
    """`count` images at twice the features' resolution, in float32 whatever the features are."""

    count: int

    @nn.compact
    def __call__(self, *parts: Features) -> list[Map]:
        batch, height, width, _ = parts[0].shape
        cells = Joined(4 * self.count, kernel_init=SMALL, dtype=jnp.float32, name="project")(*parts)
        maps = cells.reshape(batch, height, width, self.count, 2, 2).transpose(3, 0, 1, 4, 2, 5)
        # Indexing would give each map a gradient the size of them all.
        return list(jnp.unstack(stored(maps.reshape(self.count, batch, 2 * height, 2 * width))))


def _bounded(x: Array, bound: float) -> Array:
    return bound * jnp.tanh(x / bound)


def _positive(x: Array) -> Array:
    """An exponential that cannot overflow."""
    return jnp.exp(_bounded(x, LOG_WEIGHT_BOUND))


def _as_angle(logit: Map) -> Map:
    return jnp.pi / 2 * nn.sigmoid(logit + ANGLE_ERROR_OFFSET)


def _two_rounds(right: Map, down: Map, damping: Map) -> tuple[Gates, Gates]:
    """Gates from logits, and the same gates with a shorter reach."""
    gates = Gates(nn.sigmoid(GATE_GAIN * right), nn.sigmoid(GATE_GAIN * down))
    return gates, Gates(gates.right * damping, gates.down * damping)


def _half_turn(logit: Map) -> Map:
    """An angle from -π/2 to π/2."""
    return jnp.pi * (nn.sigmoid(ANGLE_GAIN * logit) - 0.5)


def normal_about_ray(azimuth_logit: Map, elevation_logit: Map, ray: Vec3) -> Vec3:
    azimuth = ANGLE_OVERSHOOT * _half_turn(azimuth_logit)
    elevation = ANGLE_OVERSHOOT * _half_turn(elevation_logit)
    return ray_chart(ray).outward(vector_from_angles(azimuth, elevation))


def _blend(direct: Vec3, fits: list[PlaneFit], votes: list[Map]) -> Vec3:
    """The head's own normal plus each fit's, by its support and by the head's vote for it."""
    blend = direct
    for fit, vote in zip(fits, votes, strict=True):
        factor = vote.shape[-1] // fit.support.shape[-1]
        offer = (fit.normal * fit.support**2).map(functools.partial(repeat, factor=factor))
        blend += offer * _positive(VOTE(vote))
    return blend.unit()


def _weighed(head: nn.Module, evidence: list[Map], first_gain: float) -> Map:
    """The sum of the evidence, each piece by a gain that `head` learns."""
    gains = head.param("doubt_gains", nn.initializers.constant(first_gain), (len(evidence),))
    return cast(Map, sum(gain * piece for gain, piece in zip(gains, evidence, strict=True)))


class NormalOutput(NamedTuple):
    final: Vec3
    direct: Vec3  # The spherical head's own answer, before plane fits are blended in.
    expected_error_rad: Map
    features: list[Features]  # What the head read them from.


class NormalHead(nn.Module):
    """Predicts a normal, blends it with the plane fits, and averages the blend up to learned creases."""

    form: HeadForm
    refine: bool = True

    def _direct(self, features: list[Features], ray: Vec3) -> Vec3:
        if self.form == "vector":
            return (Vec3(*ToMaps(3, name="direct")(*features)) - ray).unit()
        azimuth, elevation = ToMaps(2, name="direct")(*features)
        if self.form == "fixed-angles":
            return fixed_chart().outward(vector_from_angles(2 * _half_turn(azimuth), _half_turn(elevation)))
        return normal_about_ray(azimuth, elevation, ray)

    @nn.compact
    def __call__(self, x: Features, color: Features, cues: Cues) -> NormalOutput:
        # A second look at the inputs places each edge within its cell.
        detail = Joined(x.shape[-1], name="detail")(x, cues.features[0], color)
        features = [x, nn.relu(detail)]
        direct = self._direct(features, cues.rays.direction)
        if not self.refine:
            return NormalOutput(direct, direct, _as_angle(ToMaps(1, name="error")(*features)[0]), features)
        *votes, right, down, reach, sureness, error = ToMaps(len(cues.fits) + 5, name="mixing")(*features)
        blend = _blend(direct, cues.fits, votes)
        rounds = _two_rounds(right, down, nn.sigmoid(NORMAL_REACH(reach)))
        mean = Vec3(*gated_mean(blend.parts, _positive(SURENESS_GAIN * sureness), *rounds))
        final = face_camera(mean, cues.rays.direction)

        # Disagreement among the votes is evidence of error that the features cannot hold.
        doubts = jax.lax.stop_gradient((1 - mean.dot(mean), 1 - final.dot(direct)))
        evidence = [jnp.log(jnp.abs(doubt) + NORMAL_DOUBT_FLOOR) + NORMAL_DOUBT_OFFSET for doubt in doubts]
        error += _weighed(self, evidence, NORMAL_DOUBT_GAIN)
        return NormalOutput(final, direct, _as_angle(error), features)


def _roughness(image: Map) -> Map:
    """The sum of the steps to a pixel's neighbours."""
    inside = jnp.ones_like(image)
    ways = [(way, axis) for axis in (RIGHT, DOWN) for way in (-1, 1)]
    return sum((jnp.abs(shift(image, *way) - image) * shift(inside, *way) for way in ways), 0 * inside)


class DepthOutput(NamedTuple):
    log_depth: Map
    relative_error: Map  # The expected one, which is that of the log depth. NaN if the network has none.


class DepthHead(nn.Module):
    """Log depth: measurements and the decoder's guesses, carried along the normals up to learned jumps."""

    with_error: bool

    def _review(self, features: list[Features], cues: Cues, normals: NormalOutput, log_depth: Map) -> DepthOutput:
        """Goes back to the measurement where that is the better, and says how far off the outcome may be."""
        keep, error = ToMaps(2, name="review")(*features)
        disagreement = cues.measured * (cues.log_depth - log_depth)
        log_depth = stored(log_depth + nn.sigmoid(KEEP(keep)) * disagreement)

        # As for the normals, some evidence of error arises only after the features.
        doubts = jnp.abs(disagreement), _roughness(log_depth), normals.expected_error_rad / RADIANS_PER_DEPTH_ERROR
        evidence = [jnp.log(doubt / DEPTH_ERROR_UNIT + DEPTH_DOUBT_FLOOR) for doubt in jax.lax.stop_gradient(doubts)]
        error = DEPTH_ERROR_GAIN * error + _weighed(self, evidence, DEPTH_DOUBT_GAIN)
        return DepthOutput(log_depth, DEPTH_ERROR_UNIT * jnp.exp(_bounded(error, DEPTH_ERROR_BOUND)))

    @nn.compact
    def __call__(self, x: Features, cues: Cues, normals: NormalOutput) -> DepthOutput:
        features = [x, *normals.features]  # A jump in depth lies where those have placed an edge.
        change, trust, daring, right, down, reach = ToMaps(6, name="mixing")(*features)
        guess_weight = _positive(DARING(daring))
        weight = cues.measured * _positive(TRUST_GAIN * trust) + guess_weight
        start = cues.log_depth + jnp.tanh(change / GUESS_UNIT) * guess_weight / weight

        slopes = slopes_from_normal(jax.lax.stop_gradient(normals.final), cues.rays)
        damping = DEPTH_REACH_ODDS / (DEPTH_REACH_ODDS + _positive(-DEPTH_REACH_GAIN * reach))
        rounds = _two_rounds(right + DEPTH_GATE_OFFSET, down + DEPTH_GATE_OFFSET, damping)
        integral = gated_integral(start, weight, slopes, *rounds)
        log_depth = cues.log_depth + _bounded(integral - cues.log_depth, MOST_CORRECTION)
        if not self.with_error:
            return DepthOutput(log_depth, jnp.full_like(log_depth, jnp.nan))
        return self._review(features, cues, normals, log_depth)
