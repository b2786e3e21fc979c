"""A gate for the bundled weights: how well they do on rendered rooms that they have not seen.

Other bundled weights need only a row in `LIMITS`. A failure prints all of their figures.
"""

from typing import NamedTuple

import jax
import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.synthetic.cameras.sensor import DEPTH_CAMERAS
from tests.probe import angle_deg
from tests.rooms import rendered, sensed

ROOMS = 10  # Two for each kind of depth camera.
CREASE_DEG = 20  # Between neighbouring pixels.
REPAIRED_ROOMS = 3  # Enough to tell whether CGSA acts.
LEAST_REPAIR_DEG = 1  # By which CGSA must move the normals in holes. Without it they would not move at all.


class Figures(NamedTuple):
    """Lower is better in each."""

    angle_deg: float
    hole_angle_deg: float
    hole_depth_percent: float
    detail_deg: float  # At creases and outlines.
    left_by_color: float  # The angle in holes, over the same without colour.
    surer_half: float  # The angle in the half of the pixels that expects less, over that in the other half.
    angle_miscalibration: float  # The factor between a room's expected and true mean error, in the median room.
    depth_miscalibration: float


# A little over what the weights give, so that others that are as good pass too.
LIMITS = {
    "fast": Figures(
        angle_deg=13.2,
        hole_angle_deg=15.8,
        hole_depth_percent=10,
        detail_deg=38.5,
        left_by_color=0.7,
        surer_half=0.16,
        angle_miscalibration=1.2,
        depth_miscalibration=1.4,
    ),
    "sharp": Figures(
        angle_deg=12.6,
        hole_angle_deg=14,
        hole_depth_percent=8,
        detail_deg=37,
        left_by_color=0.62,
        surer_half=0.13,
        angle_miscalibration=1.2,
        depth_miscalibration=1.35,
    ),
}


@pytest.fixture(scope="module")
def rooms():
    """Each field has the rooms along its first axis."""
    clean = [rendered(index) for index in range(ROOMS)]
    kinds = [DEPTH_CAMERAS[index % len(DEPTH_CAMERAS)] for index in range(ROOMS)]
    examples = [room.seen_as(room.color, sensed(room, kinds[seed], seed)) for seed, room in enumerate(clean)]
    return jax.tree.map(lambda *fields: np.stack(fields), *examples)


@pytest.fixture(scope="module", params=LIMITS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def bundled(name, predictor):
    return predictor if name == "fast" else sn.Predictor.load(name)  # Other tests share the first one's programs.


@pytest.fixture(scope="module")
def result(bundled, rooms):
    return bundled(rooms.color, rooms.depth, rooms.camera)


def holes_of(rooms):
    return (rooms.target_depth > 0) & (rooms.depth == 0)


def at_creases(normals):
    creases = np.zeros(normals.shape[:-1], bool)
    creases[:, 1:] |= angle_deg(normals[:, 1:], normals[:, :-1]) > CREASE_DEG
    creases[:, :, 1:] |= angle_deg(normals[:, :, 1:], normals[:, :, :-1]) > CREASE_DEG
    return creases


def miscalibration(expected, errors, known):
    ratios = errors.sum((1, 2), where=known) / expected.sum((1, 2), where=known)
    return np.median(np.maximum(ratios, 1 / ratios))


def figures_of(result, without_color, rooms):
    known = rooms.target_depth > 0
    holes = holes_of(rooms)
    angles = angle_deg(result.normals, rooms.target_normals)
    depth_errors = np.abs(result.depth - rooms.target_depth)
    is_surer = result.expected_error_deg < np.median(result.expected_error_deg[known])
    return Figures(
        angle_deg=angles[known].mean(),
        hole_angle_deg=angles[holes].mean(),
        hole_depth_percent=100 * np.mean(depth_errors[holes] / rooms.target_depth[holes]),
        detail_deg=angles[known & at_creases(rooms.target_normals)].mean(),
        left_by_color=angles[holes].mean() / angle_deg(without_color.normals, rooms.target_normals)[holes].mean(),
        surer_half=angles[known & is_surer].mean() / angles[known & ~is_surer].mean(),
        angle_miscalibration=miscalibration(result.expected_error_deg, angles, known),
        depth_miscalibration=miscalibration(result.expected_depth_error, depth_errors, known),
    )


def without_repair(params):
    """With zeros in the layers that take up what CGSA finds."""
    return jax.tree.map_with_path(
        lambda path, leaf: 0 * leaf if "repair" in jax.tree_util.keystr(path) else leaf, params
    )


def test_no_figure_is_over_its_limit(name, bundled, result, rooms):
    figures = figures_of(result, bundled(None, rooms.depth, rooms.camera), rooms)
    limits = LIMITS[name]._asdict()
    failed = [figure for figure, value in figures._asdict().items() if not value <= limits[figure]]  # NaN fails too.
    assert not failed, ", ".join(f"{figure} {value:.3g}" for figure, value in figures._asdict().items())


def test_cgsa_shapes_the_normals_in_holes(bundled, result, rooms, monkeypatch):
    """The limits cannot tell, since CGSA changes the mean errors by less than their slack."""
    monkeypatch.setattr(bundled, "params", without_repair(bundled.params))
    normals, rooms = jax.tree.map(lambda field: field[:REPAIRED_ROOMS], (result.normals, rooms))
    unrepaired = bundled(rooms.color, rooms.depth, rooms.camera)
    moved = angle_deg(normals, unrepaired.normals)[holes_of(rooms)].mean()
    assert moved > LEAST_REPAIR_DEG
