import cv2
import numpy as np
import pytest
import skimage.morphology
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sphere_normals.evaluation import boundaries


def blotches(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(40, 50)), (0, 0), 1.5)
    return 1 / (1 + np.exp(-8 * noise))


@pytest.mark.parametrize("seed", range(5))
def test_thinning_is_scikit_images(seed):
    mask = blotches(seed) > 0.15 * (seed + 1)
    np.testing.assert_array_equal(boundaries.thin(mask), skimage.morphology.thin(mask))


def test_matching_is_that_of_an_optimal_assignment():
    chance, truth = blotches(0), skimage.morphology.thin(blotches(1) > 0.6)
    counts = boundaries.count_matches(chance, truth, tolerance=0.04)
    for index in (10, 50, 80):
        found = np.argwhere(skimage.morphology.thin(chance >= boundaries.THRESHOLDS[index]))
        near = cdist(found, np.argwhere(truth)) <= 0.04 * np.hypot(40, 50)
        assert counts[index].tolist() == [near[linear_sum_assignment(near, maximize=True)].sum(), *near.shape]


@pytest.mark.parametrize("turned", [False, True])
def test_suppression_keeps_the_crest_of_a_ridge(turned):
    row, column = np.indices((30, 30))
    offset = row - column if turned else column - 12
    kept = boundaries.suppress_non_maxima(np.exp(-(offset**2) / 8)) > 0.01
    np.testing.assert_array_equal(kept[5:-5, 5:-5], (offset == 0)[5:-5, 5:-5])


def test_scores_of_a_worked_example():
    """Each picture ranks its true line over its false one, but no one threshold suits both."""
    truth, first, second = np.zeros((3, 100, 100))
    truth[10:90, 20], first[10:90, 21], first[10:90, 60], second[10:90, 19], second[10:90, 70] = 1, 0.5, 0.3, 0.2, 0.1
    counts = [boundaries.count_matches(chance, truth > 0) for chance in (first, second)]
    scores = boundaries.boundary_scores(sum(counts), sum(map(boundaries.best_counts, counts)))
    assert (scores["ods"], scores["ois"], scores["r50"]) == pytest.approx((0.8, 1, 1))
    assert boundaries.count_matches(0 * first, truth > 0)[0].tolist() == [0, 0, 80]


def test_two_lines_cannot_share_one_true_line():
    truth, chance = np.zeros((2, 200, 200))
    truth[10:90, 20], chance[10:90, 18], chance[10:90, 22] = 1, 1, 1
    assert boundaries.count_matches(chance, truth > 0)[50].tolist() == [80, 160, 80]
