"""Each check stops a capture that is wrong, its advice then gives the truth, and it lets a sound capture pass."""

import re

import numpy as np
import pytest

from sphere_normals import Camera, InputError, ReadOptions, open_capture
from sphere_normals.captures.calibration.stated import pinhole
from sphere_normals.captures.poses import FLIP_Y_AND_Z, with_positions_scaled
from tests.captures.scene import WALK, assert_aligned, pose_of, row_of, view, walk
from tests.layouts import K, depth_in, put

COLOR, DEPTH = view()


def advised(root):
    """The options that the refusal of a capture advises."""
    with pytest.raises(InputError) as refusal:
        open_capture(root)
    flags = re.findall(r"--([a-z-]+)(?: (\d[\d.]*|[a-z]+-[a-z]+))?", str(refusal.value))
    return ReadOptions(**{name.replace("-", "_"): float(x) if x[:1].isdigit() else x or True for name, x in flags})


def single(root, depth, color=COLOR):
    put(root / "K.txt", K)
    put(root / "color.png", color)
    put(root / "depth.png", depth)
    return root


def posed(root, poses):
    put(root / "poses.txt", np.array([row_of(pose) for pose in poses]))
    return root


@pytest.mark.parametrize("scale", [1, 3.5])  # The larger room passes 8.192 m.
@pytest.mark.parametrize("encode", [lambda mm: mm << 3 | mm >> 13, np.ndarray.byteswap], ids=["rotated", "swapped"])
def test_shuffled_bits_are_found(tmp_path, encode, scale):
    single(tmp_path, encode(depth_in(1000 * scale, DEPTH)))
    np.testing.assert_allclose(open_capture(tmp_path, options=advised(tmp_path))[0].depth, scale * DEPTH, atol=6e-4)


@pytest.mark.parametrize("swap", [False, True])
def test_raw_disparity_is_refused_in_either_byte_order(tmp_path, swap):
    disparity = np.uint16(1090 - 350 / DEPTH)
    disparity[:, -2:] = 2047
    with pytest.raises(InputError, match="raw disparity"):
        open_capture(single(tmp_path, disparity.byteswap() if swap else disparity))


@pytest.mark.parametrize("focal", [80, 110, 165])
def test_depth_from_another_camera_is_found_although_its_size_is_the_colours(tmp_path, focal):
    own, step = Camera(pinhole(focal, focal * 1.0375, 80, 58), 160, 120), pose_of((0.02, 0, 0))
    single(tmp_path, depth_in(1000, view(step, own).depth))
    with pytest.raises(InputError, match=r"another camera.*--depth-intrinsics and --extrinsics"):
        open_capture(tmp_path)
    files = put(tmp_path / "own" / "a.txt", own.matrix), put(tmp_path / "own" / "b.txt", step)
    options = ReadOptions(depth_intrinsics=files[0], extrinsics=files[1])
    assert_aligned(open_capture(tmp_path, options=options)[0], seen=0.5)


@pytest.mark.parametrize(
    ("units", "filed"),
    [
        (5000, lambda pose: pose),
        (10000, lambda pose: pose),
        (1000, np.linalg.inv),
        (1000, lambda pose: pose @ FLIP_Y_AND_Z),
        (1000, lambda pose: np.linalg.inv(pose @ FLIP_Y_AND_Z)),
        (1000, lambda pose: with_positions_scaled(pose, 1000)),
    ],
    ids=["5000 a metre", "10000 a metre", "inverted", "opengl", "inverted opengl", "millimetres"],
)
def test_poses_that_the_depth_contradicts_stop_with_advice_that_gives_the_truth(tmp_path, units, filed):
    world = pose_of((1, 2, 3), (0.3, -0.5, 0.2))
    posed(walk(tmp_path, units=units), [filed(world @ pose) for pose in WALK])
    frame = open_capture(tmp_path, options=advised(tmp_path))[2]
    np.testing.assert_allclose(frame.depth, view(WALK[2]).depth, atol=6e-4)
    np.testing.assert_allclose(frame.world_from_camera, world @ WALK[2], atol=1e-6)


def test_quaternions_with_w_first_are_found(tmp_path):
    rows = np.array([row_of(pose_of(turn=(0.3, -0.5, 0.2)) @ pose) for pose in WALK])
    put(walk(tmp_path) / "poses.txt", rows[:, [0, 1, 2, 6, 3, 4, 5]])
    with pytest.raises(InputError, match="qw qx qy qz"):
        open_capture(tmp_path)


def test_poses_of_another_walk_stop_and_can_be_left_out(tmp_path):
    posed(walk(tmp_path), [pose_of((0, 0, 0.6 * n), (0, 0, 0.1 * n)) for n in range(3)])
    with pytest.raises(InputError, match=r"contradicts the poses.*--ignore-poses"):
        open_capture(tmp_path)
    assert not open_capture(tmp_path, options=ReadOptions(ignore_poses=True)).is_posed
    assert open_capture(tmp_path, options=ReadOptions(checks=False)).is_posed


def _noisy(depth, random):
    return depth_in(1000, depth * random.normal(1, 0.01, depth.shape) * (random.random(depth.shape) > 0.1))


_WALL = np.full_like(COLOR, 200), np.full_like(DEPTH, 2)
_SLIDE = [pose_of((0.3 * n, 0, 0)) for n in range(3)]


def _with_passer_by(number):
    color, depth = COLOR.copy(), DEPTH.copy()
    color[:, 50 * number : 50 * number + 35], depth[:, 50 * number : 50 * number + 35] = 30, 0.8
    return color, depth


@pytest.mark.parametrize(
    ("views", "poses"),
    [
        ([view(pose) for pose in WALK], WALK),
        ([(0 * COLOR, view(pose).depth) for pose in WALK], WALK),
        ([_WALL] * 3, _SLIDE),
        ([_WALL] * 3, WALK[:1] * 3),
        ([(COLOR, DEPTH)] * 3, WALK[:1] * 3),
        ([_with_passer_by(number) for number in range(3)], WALK[:1] * 3),
    ],
    ids=["a walk", "in the dark", "along a blank wall", "before a blank wall", "a still camera", "a passer-by"],
)
@pytest.mark.parametrize("noisy", [False, True])
def test_a_sound_capture_raises_no_alarm(tmp_path, views, poses, noisy):
    random = np.random.default_rng(0)
    put(posed(tmp_path, poses) / "K.txt", K)
    for number, (color, depth) in enumerate(views):
        put(tmp_path / f"rgb_{number}.png", color)
        put(tmp_path / f"depth_{number}.png", _noisy(depth, random) if noisy else depth_in(1000, depth))
    capture = open_capture(tmp_path)
    assert len(capture) == 3 and capture.is_posed and not capture.faults


@pytest.mark.parametrize("step", [4, 10, 16, 32])
def test_depth_in_coarse_steps_is_no_encoding(tmp_path, step):
    assert not open_capture(single(tmp_path, depth_in(1000 / step, DEPTH) * np.uint16(step))).faults
