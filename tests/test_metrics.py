import numpy as np
import pytest

from sphere_normals import metrics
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
