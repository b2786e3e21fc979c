"""What the RGB-D network is trained to do."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from sphere_normals import losses
from sphere_normals.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.sphere import angular_distance
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.rgbd import RGBDNetwork

Figures = dict[str, Float[Array, ""]]


def loss(params: Any, network: RGBDNetwork, batch: Example) -> tuple[Float[Array, ""], Figures]:
    """The total, and its terms and other figures for the log. All are means over every pixel of the batch."""
    estimate: Any = network.apply(params, batch.color / 255, invert(batch.depth), batch.camera)
    known, measured = batch.target_depth > 0, batch.depth > 0
    target = Vec3.of(batch.target_normals).where(known, 1.0)
    target_depth = jnp.where(known, batch.target_depth, 1)
    scaled = known & (estimate.depth > 0)
    depth = jnp.where(scaled, estimate.depth, 1)
    angle, direct_angle = angular_distance(estimate.normals, target), angular_distance(estimate.direct_normals, target)

    terms = {
        "normal": losses.pixel_mean(losses.tempered_angle_loss(angle, estimate.expected_error), known),
        "direct": 0.15 * losses.pixel_mean(losses.tempered_angle_loss(direct_angle, estimate.expected_error), known),
        "calibration": 0.05 * losses.pixel_mean(losses.calibration_loss(angle, estimate.expected_error), known),
        "depth": 0.4 * losses.pixel_mean(losses.depth_loss(depth, target_depth) * jnp.where(measured, 1, 2), scaled),
        "confidence": 0.1
        * losses.pixel_mean(
            losses.confidence_loss(estimate.confidence_logit, batch.depth, target_depth), known & measured
        ),
    }
    total = sum(terms.values(), jnp.zeros(()))
    figures = {"loss": total, "error_deg": losses.pixel_mean(jnp.degrees(angle), known)}
    return total, figures | terms | {"doubtful": estimate.doubtful_share.mean()}
