import numpy as np
import pytest
import torch

from sphere_normals import losses, metrics
from sphere_normals.metrics import Tally


def test_tallies_add_up_to_numpys_statistics():
    parts = [np.random.default_rng(seed).gamma(2, 7, 1001 * seed).astype(np.float32) for seed in (1, 2)]
    whole = np.concatenate(parts)
    scores = metrics.normal_scores(Tally.plus(*(Tally.of(part, metrics.ANGLES_DEG) for part in parts)))
    assert scores.pop("median") == pytest.approx(np.median(whole), rel=1e-3)
    shares = [100 * np.mean(whole < limit) for limit in (11.25, 22.5, 30)]
    assert list(scores.values()) == pytest.approx([whole.mean(), np.sqrt(np.mean(whole**2)), *shares])


def test_thresholds_are_strict_and_no_answer_is_a_guess():
    assert metrics.normal_scores(Tally.of(np.array([0, 30.0]), metrics.ANGLES_DEG))["under_30"] == 50
    assert metrics.angle_deg(np.array([[0, 0, 0], [np.nan] * 3]), np.array([0, 0, -1.0])).tolist() == [90, 90]


def test_depth_scores_of_a_worked_example():
    scores = metrics.depth_scores(*metrics.depth_tallies(np.array([1, 2.4, 1, 0]), np.array([1, 2, 1.5, 1.0])))
    expected = {"mean": 0.475, "median": 0.45, "rmse": (1.41 / 4) ** 0.5, "mean_relative": (0.2 + 1 / 3 + 1) / 4}
    expected |= {"under_1.05": 25, "under_1.25": 50, "under_1.25^2": 75, "under_1.25^3": 75}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_iou_of_a_worked_example():
    counts = metrics.confusion(np.array([1, 1, 2, 2, 3, 0]), np.array([1, 2, 2, 2, 0, 1]), 4)
    assert metrics.class_iou(counts) == pytest.approx({1: 100 / 3, 2: 200 / 3})
    assert metrics.segmentation_scores(counts) == pytest.approx({"mean_iou": 50, "accuracy": 60})


def test_the_azimuths_error_goes_the_short_way_round():
    assert losses.wrapped_angle_loss((np.pi - 0.1, 0.5), (0.1 - np.pi, 0.2)) == pytest.approx(2 * 0.2 + 0.3, abs=1e-5)


def test_the_edge_loss_is_pytorchs_weighted_cross_entropy():
    logit, edge = np.random.default_rng(0).normal(size=(5, 8)), np.arange(40).reshape(5, 8) < 4
    arrays = (torch.tensor(x) for x in (logit, edge * 1.0, np.where(edge, 0.9, 0.1)))
    expected = torch.nn.functional.binary_cross_entropy_with_logits(*arrays, reduction="none")
    np.testing.assert_allclose(losses.balanced_edge_loss(logit, edge, np.ones_like(edge)), expected, rtol=1e-5)


def test_an_examples_weight_depends_on_its_own_loss_alone():
    """So a batch gives the same gradient however it is shared among devices."""
    loss = np.float32([[[0.1, 0.5]], [[0.8, 2.8]]])
    np.testing.assert_allclose(losses.example_weight(loss).ravel(), [1, 0.25], 1e-6)
    np.testing.assert_allclose(losses.example_weight(loss[1:]).ravel(), [0.25], 1e-6)
