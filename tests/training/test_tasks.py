"""The RGB-D losses of four pixels, worked out by hand."""

from math import e, log

import jax
import numpy as np
from pytest import approx

from sphere_normals.frames.example import Example
from sphere_normals.geometry.vector import Vec3
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.rgbd import Estimate
from sphere_normals.training.tasks import rgbd_terms


def row(*values):
    return np.float32([[values]])


def tilted(*radians):
    return Vec3(np.sin(row(*radians)), 0 * row(*radians), -np.cos(row(*radians)))


def test_each_term_has_its_own_pixels_and_its_own_share():
    # A good measurement, a hole, a misleading measurement, and a pixel without targets.
    targets = np.float32([[[(0, 0, -1), (0, 0, -1), (0, 0, -1), (0, 0, 0)]]])
    batch = Example(None, row(2, 0, 3, 2), None, row(2, 2, 2, 0), targets, None, None)
    estimate = Estimate(
        normals=tilted(0.1, 0.2, 0.3, 1),
        direct_normals=tilted(0.4, 0.4, 0.4, 1),
        depth=2 * e ** row(0.06, 0.06, 0, 1),
        expected_error_rad=row(0.15, 0.15, 0.15, 0.15),
        confidence_logit=row(log(3), log(3), log(3), log(3)),
        confidence=None,
        doubtful_share=None,
        relative_depth_error=row(0.0398, 0.0398, 0.0398, 0.0398),
        color_normals=None,
    )
    terms = jax.jit(rgbd_terms, static_argnums=(2, 3))(estimate, batch, NetworkConfig(), "tempered")

    # Each angle is doubled by tempering, and a log error of 0.06 costs 0.68.
    depth = 0.68 * 0.4 + 0.68 * 0.8
    weight = 0.5 / (0.2 + (0.2 + 0.4 + 0.6 + depth) / 4)
    sums = {
        "normal": weight * (0.2 + 0.4 + 1.7 * 0.6),
        "direct": weight * 0.15 * 0.8 * (1 + 1 + 1.7),
        "ripple": 0,  # The row is too short for one.
        "depth": weight * depth,
        "confidence": 0.1 * (log(4 / 3) + log(4)),
        "calibration": 0.05 * (0.6 / 0.151 + 3 * log(0.151)),
        "depth_calibration": 0.02 * 2 * (2 * (1 - e**-0.06) / 0.04 + 3 * log(0.04)),
    }
    assert {name: 4 * float(term) for name, term in terms.items()} == approx(sums, rel=1e-4)


def test_ripples_are_those_of_the_final_normals_and_weigh_as_their_example_does():
    flat = row(2, 2, 2, 2, 2)
    batch = Example(None, flat, None, flat, tilted(0, 0, 0, 0, 0).stack(), None, None)
    estimate = Estimate(
        tilted(0, 0, 0, 0, 0.061), tilted(0, 0, 0, 0, 0), flat, 0.075 * flat, flat, None, None, flat, None
    )
    terms = jax.jit(rgbd_terms, static_argnums=(2, 3))(estimate, batch, NetworkConfig(), "tempered")
    weight = 0.5 / (0.2 + 2 * 0.061 / 5)
    assert 5 * terms["ripple"] == approx(weight * 0.03 * log(4) / 2, rel=1e-3)
