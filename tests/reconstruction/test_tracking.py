import numpy as np

from sphere_normals.reconstruction.aligning import align
from sphere_normals.reconstruction.landmarks import landmarks_of, rough_motion
from sphere_normals.reconstruction.pose_graph import Link, relaxed
from sphere_normals.reconstruction.pyramid import pyramid_of
from sphere_normals.reconstruction.rigid import motion_of, twist_of
from sphere_normals.reconstruction.tracking import Tracker
from tests.captures.scene import pose_of
from tests.reconstruction.corner import exact_scan, loop, wall


def tracked(scans):
    tracker = Tracker()
    for number, scan in enumerate(scans):
        tracker.track(number, scan)
    return tracker


def poster(shift):
    """A wall at 1.5 m, seen from so many pixels to the right."""
    squares = np.random.default_rng(0).integers(30, 255, (24, 60, 1), np.uint8)
    return wall(1.5)._replace(color=squares.repeat(5, 0).repeat(5, 1).repeat(3, 2)[:, shift : shift + 160].copy())


def test_a_loop_is_tracked_to_millimetres_and_going_round_again_adds_no_keyframe():
    path = loop(16)
    scans = list(map(exact_scan, path))
    once, twice = tracked(scans), tracked(scans * 2)
    np.testing.assert_allclose(list(twice.poses().values()), path * 2, atol=0.004)
    assert 3 < len(twice._keyframes) == len(once._keyframes)


def test_a_frame_of_another_place_is_left_out_and_the_camera_is_found_again():
    path = loop(16)[:5]
    scans = list(map(exact_scan, path))
    scans[2] = scans[2]._replace(depth=scans[2].depth[::-1, ::-1].copy(), color=scans[2].color[::-1, ::-1].copy())
    poses = tracked(scans).poses()
    assert list(poses) == [0, 1, 3, 4]
    np.testing.assert_allclose(poses[4], path[4], atol=0.004)


def test_a_bare_wall_fixes_no_pose_but_a_poster_does():
    bare = pyramid_of(wall(1.5))
    assert not align(bare, bare, np.eye(4)).is_sound
    found = align(pyramid_of(poster(4)), pyramid_of(poster(0)), np.eye(4))
    assert found.is_sound
    np.testing.assert_allclose(found.target_from_source, pose_of((4 * 1.5 / poster(0).matrix[0, 0], 0, 0)), atol=0.002)


def test_tracking_starts_at_the_first_frame_that_shows_enough():
    assert list(tracked([wall(1.5), *map(exact_scan, loop(16)[:2])]).poses()) == [1, 2]


def test_landmarks_bridge_a_jump():
    rough = rough_motion(landmarks_of(poster(30)), landmarks_of(poster(0)))
    assert abs(rough[0, 3] + 1.5 * rough[0, 2] - 30 * 1.5 / poster(0).matrix[0, 0]) < 0.02
    assert rough_motion(landmarks_of(wall(1.5)), landmarks_of(poster(0))) is None


def test_refining_takes_the_jitter_from_given_poses_and_stays_in_their_world():
    path, tracker = loop(12), Tracker()
    world = pose_of((3, -1, 2), (0.5, 1, -0.3))
    jitter = np.random.default_rng(0).normal(0, 0.015, (12, 6))
    for number, (pose, twist) in enumerate(zip(path, jitter - jitter.mean(0), strict=True)):
        tracker.refine(number, exact_scan(pose), world @ pose @ motion_of(twist))
    found = np.array(list(tracker.poses().values()))
    np.testing.assert_allclose(np.linalg.inv(found[0]) @ found, path, atol=0.005)
    np.testing.assert_allclose(found, world @ np.array(path), atol=0.02)


def test_a_closed_loop_shares_its_error_among_its_links():
    links = [Link(n + 1, n, pose_of((1.01, 0, 0)), 1e4 * np.eye(6)) for n in range(4)]
    drifted = np.array([pose_of((1.01 * n, 0, 0)) for n in range(5)])
    poses = relaxed(drifted, [*links, Link(4, 0, pose_of((4, 0, 0)), 1e4 * np.eye(6))])
    np.testing.assert_allclose(twist_of(poses)[:, 3], 1.002 * np.arange(5), atol=1e-4)
