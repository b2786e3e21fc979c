import numpy as np
import pytest

import sphere_normals as sn
from tests.probe import DISTANCES, NORMALS, corner

PROBE = corner()
COLOR, K = PROBE.color, PROBE.matrix


def exact_result(depth, normals):
    sure = np.ones_like(depth)
    return sn.Prediction(normals, depth, sure, 0 * sure, sure > 0, np.float32(0), 0 * sure)


RESULT = exact_result(PROBE.depth, PROBE.normals)


@pytest.mark.parametrize(
    "color",
    [COLOR / 255, 257 * COLOR.astype(np.uint16), np.dstack([COLOR, COLOR[..., 0]]), COLOR.repeat(3, 0).repeat(3, 1)],
    ids=["floats", "16 bits", "RGBA", "larger"],
)
def test_any_form_of_colour_paints_the_same_points(color):
    np.testing.assert_array_equal(sn.surface_of(RESULT, K, color).colors, COLOR.reshape(-1, 3))


def test_grey_paints_grey():
    np.testing.assert_array_equal(sn.surface_of(RESULT, K, COLOR[..., 0]).picture, COLOR[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RESULT, K.T), "transposed"),
        ((RESULT, corner(320, 240).matrix), "not 160x120"),
        ((RESULT, K, COLOR[:90]), "not the same view"),
        ((RESULT, K, COLOR * 1.0), "between 0 and 1"),
        ((RESULT, K, COLOR, np.eye(3)), "4x4"),
        ((exact_result(PROBE.depth[None], PROBE.normals[None]), K), "one frame"),
    ],
)
def test_what_cannot_be_of_the_frame_is_refused(arguments, message):
    with pytest.raises(sn.InputError, match=message):
        sn.surface_of(*arguments)


def test_an_organised_cloud_lies_on_the_planes_and_is_nan_where_unsure():
    unsure = np.indices(PROBE.depth.shape)[1] < 7
    points = sn.points_of(RESULT._replace(confidence=1.0 * ~unsure, expected_error_deg=40.0 * unsure), K.ravel())
    np.testing.assert_array_equal(np.isnan(points).all(-1), unsure)
    np.testing.assert_allclose((points[~unsure] @ NORMALS.T + DISTANCES).min(-1), 0, atol=1e-5)


def test_open3d_gets_points_normals_and_colours():
    surface = sn.surface_of(RESULT, K, COLOR)
    cloud = sn.to_open3d(surface)
    np.testing.assert_array_equal(cloud.points, surface.points)
    np.testing.assert_array_equal(cloud.normals, PROBE.normals.reshape(-1, 3))
    np.testing.assert_allclose(cloud.colors, COLOR.reshape(-1, 3) / 255)
