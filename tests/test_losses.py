"""Every expected value here is worked out by hand, from none of the module's constants."""

from math import e, log, pi

import jax
import numpy as np
import pytest
from pytest import approx

from sphere_normals import losses
from sphere_normals.geometry.sphere import Angles
from sphere_normals.geometry.vector import Vec3


def test_a_masked_mean_counts_every_pixel_and_reads_none_outside_the_mask():
    assert losses.pixel_mean(np.array([1, 5, np.nan, 9]), np.array([True, True, False, False])) == (1 + 5) / 4


def test_an_angle_is_divided_by_the_root_of_its_expected_size():
    assert losses.tempered_angle_loss(0.2, 0.15) == approx(0.2 / 0.5)  # The root of 0.15 + 0.1.


def test_expecting_more_error_does_not_lower_the_loss_of_an_angle():
    assert jax.grad(losses.tempered_angle_loss, (0, 1))(0.2, 0.15) == approx((2, 0))


def ripples(*errors, known=True):
    """Of errors along a row, which a column of them must match."""
    row = np.float32([[errors]])
    known = np.broadcast_to(known, row.shape)
    across = losses.ripple_loss(Vec3(row, 0 * row, 0 * row), known)
    down = losses.ripple_loss(Vec3(0 * row.mT, row.mT, 0 * row.mT), known.mT)
    assert down.ravel() == approx(across.ravel())
    return across.ravel()


def test_an_even_error_is_no_ripple():
    assert ripples(0.3, 0.3, 0.3, 0.3, 0.3, 0.3) == approx([0] * 6, abs=1e-6)


def test_a_ripple_costs_the_logarithm_of_its_change_over_four_pixels():
    """Less a floor of 0.001, in units of 0.02, and halved for the two axes."""
    assert ripples(0, 0, 0, 0, 0.061, -1.261) == approx([log(4) / 2, log(64) / 2, 0, 0, 0, 0], rel=1e-3)


def test_a_ripple_needs_a_target_at_both_ends():
    assert not ripples(0, 0, 0, 0, 1, 1, known=[False, True, True, True, True, False]).any()


def test_an_examples_weight_depends_on_its_own_loss_alone():
    """So a batch gives the same gradient however it is shared among devices."""
    loss = np.float32([[[0.1, 0.5]], [[0.8, 2.8]]])
    assert losses.example_weight(loss).ravel() == approx([0.5 / (0.2 + 0.3), 0.5 / (0.2 + 1.8)])
    assert losses.example_weight(loss[1:]).ravel() == approx([0.25])
    assert not jax.grad(lambda loss: losses.example_weight(loss).sum())(loss).any()


def test_calibration_is_the_likelihood_of_an_exponential_law():
    assert losses.calibration_loss(0.3, 0.099) == approx(3 + log(0.1))


def test_depth_calibration_weighs_more_where_more_error_is_expected():
    assert losses.depth_calibration_loss(0.02, 0.0098) == approx(2 + log(0.01))
    assert losses.depth_calibration_loss(0.08, 0.0398) == approx(2 * (2 + log(0.04)))


@pytest.mark.parametrize(("loss", "floor"), [(losses.calibration_loss, 1e-3), (losses.depth_calibration_loss, 2e-4)])
def test_calibration_pulls_towards_the_mean_error_and_leaves_the_errors_alone(loss, floor):
    errors = np.float32([0.01, 0.01, 0.1])  # The mean is 0.04, and the median 0.01.
    pulls = jax.grad(lambda errors, expected: loss(errors, expected).mean(), (0, 1))
    on_errors, on_expected = pulls(errors, 0.04 - floor)
    assert not on_errors.any()
    assert on_expected == approx(0, abs=1e-4)
    assert pulls(errors, 0.02)[1] < 0 < pulls(errors, 0.08)[1]


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [(1, 0), (e**0.06, 0.5 * (2 - 1) + 0.18), (e**-0.06, 0.68), (e**0.16, 0.5 * (3 - 1) + 0.48)],
)
def test_the_depth_loss_depends_on_the_ratio_alone(ratio, expected):
    assert losses.depth_loss(0.5 * ratio, 0.5) == approx(expected, rel=1e-5)
    assert losses.depth_loss(8 * ratio, 8) == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("sensor_error", "expected"),
    [(0, log(4 / 3)), (0.01, log(4 / 3)), (0.02, (log(4 / 3) + log(4)) / 2), (0.03, log(4)), (1, log(4))],
)
def test_a_confidence_of_three_quarters_costs_more_the_worse_the_sensor_is(sensor_error, expected):
    assert losses.confidence_loss(np.float32(log(3)), sensor_error) == approx(expected, rel=1e-5)


def test_the_azimuths_error_goes_the_short_way_round_and_counts_twice():
    assert losses.wrapped_angle_loss(Angles(pi - 0.1, 0.5), Angles(0.1 - pi, 0.2)) == approx(2 * 0.2 + 0.3, abs=1e-5)


def test_each_class_of_the_edge_loss_weighs_the_others_share_of_the_known_pixels():
    edge = np.array([[True, False, False, False, True]])
    known = np.array([[True, True, True, True, False]])
    loss = losses.balanced_edge_loss(np.full((1, 5), log(3), np.float32), edge, known)  # Each says 3/4 for an edge.
    assert loss[known] == approx([3 / 4 * log(4 / 3), log(4) / 4, log(4) / 4, log(4) / 4])


def test_an_error_is_expected_up_to_three_pixels_aside_and_unknown_pixels_lend_none():
    error = np.zeros((1, 1, 16), np.float32)
    error[..., 6], error[..., 15] = 7, 99
    displaced = losses.displaced_error(error, error < 99)[0, 0, :15]
    np.testing.assert_allclose(
        displaced, [0, 0, 0, 0.4, 0.4, 0.4, 0.6 * 7 + 0.4, 0.4, 0.4, 0.4, 0, 0, 0, 0, 0], atol=1e-6
    )
