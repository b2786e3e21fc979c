import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sphere_normals as sn
from tests.probe import DISTANCES, NORMALS, corner

OWN = sn.Camera.from_field_of_view(80, 160, 144)
VIEW = sn.Camera(corner(640, 480).matrix, 640, 480)
COLOR_FROM_DEPTH = np.eye(4)
COLOR_FROM_DEPTH[:3] = np.column_stack([Rotation.from_rotvec([0.05, -0.02, 0.01]).as_matrix(), (0.03, 0, 0.004)])


def sensed():
    """The corner, which stands in the colour camera's frame, as the depth camera sees it."""
    row, column = np.indices((144, 160))
    rays = np.dstack([column, row, np.ones_like(row)]) @ (COLOR_FROM_DEPTH[:3, :3] @ np.linalg.inv(OWN.matrix)).T
    return 1 / (-rays @ NORMALS.T / (DISTANCES + NORMALS @ COLOR_FROM_DEPTH[:3, 3])).max(-1)


def test_aligned_depth_is_what_the_colour_camera_would_measure():
    aligned = sn.align_depth(np.uint16(5000 * sensed()), OWN.matrix, VIEW, COLOR_FROM_DEPTH, units_per_metre=5000)
    rays = np.asarray(VIEW.resized(*aligned.shape[::-1]).rays().direction.stack())
    assert aligned.shape == (89, 119)
    assert np.percentile(np.abs(aligned - corner(rays=rays).depth), 95) < 0.001


@pytest.mark.parametrize("limit", [-np.inf, np.inf])
def test_what_is_out_of_range_stays_so(limit):
    depth = sensed()
    depth[50:90, 60:100] = limit
    aligned = sn.align_depth(depth, OWN, VIEW, COLOR_FROM_DEPTH)
    assert 0.8 * 40 * 40 < (aligned == limit).sum() < 1.1 * 40 * 40 and -limit not in aligned


@pytest.mark.parametrize(
    ("view", "extrinsics", "message"),
    [
        (VIEW.matrix, COLOR_FROM_DEPTH, "state its size"),
        (VIEW, COLOR_FROM_DEPTH.T, "transposed"),
        (VIEW, COLOR_FROM_DEPTH * [1, 1, 1, 1000], "millimetres"),
        (VIEW, np.diag([1, -1, 1, 1]), "not a rotation"),
        (VIEW, np.eye(3), "4x4"),
    ],
)
def test_what_cannot_be_a_rig_is_refused(view, extrinsics, message):
    with pytest.raises(sn.InputError, match=message):
        sn.align_depth(sensed(), OWN, view, extrinsics)
