from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from sphere_normals.captures.capture import ARKIT_UP, Capture
from sphere_normals.captures.shot import Shot
from sphere_normals.captures.upright import up_from_poses, world_up
from tests.captures.scene import pose_of


def looking_around(yaws_deg, pitch_deg=-35, roll_deg=0):
    """In a world whose y points down."""
    turns = (Rotation.from_euler("YXZ", (yaw, pitch_deg, roll_deg), degrees=True) for yaw in yaws_deg)
    return np.stack([pose_of(turn=turn.as_rotvec()) for turn in turns])


def test_a_world_axis_is_taken_if_the_pictures_are_level_against_it():
    z_up = pose_of(turn=(-np.pi / 2, 0, 0))
    np.testing.assert_allclose(up_from_poses(z_up @ looking_around([20, 25, 30], roll_deg=4)), (0, 0, 1), atol=1e-9)


def test_a_world_that_starts_at_a_tilted_camera_is_levelled_by_the_turns():
    poses = looking_around(range(0, 150, 10))
    first_from_world = np.linalg.inv(poses[0])
    assert up_from_poses(first_from_world @ poses) @ first_from_world[:3, :3] @ (0, -1, 0) > np.cos(np.radians(3))


def test_a_phone_in_portrait_is_upright_by_its_layout():
    shots = [Shot("a", None, None, world_from_camera=pose) for pose in looking_around([0, 10], roll_deg=90)]
    assert world_up(Capture("a phone", shots, up=ARKIT_UP)).tolist() == [0, 1, 0]
    unposed = [replace(shot, world_from_camera=None) for shot in shots]
    assert world_up(Capture("a phone", unposed, up=ARKIT_UP)).tolist() == [0, -1, 0]
