import contextlib
import struct

import numpy as np
import pytest

from sphere_normals import Camera, InputError, ReadOptions, open_capture
from sphere_normals.captures.calibration.stated import pinhole
from tests import layouts
from tests.layouts import COLOR, DEPTH, POSE, K, depth_in, put
from tests.probe import DISTANCES, NORMALS, corner


@pytest.mark.parametrize("write", layouts.WRITERS, ids=lambda write: write.__name__)
def test_every_layout_gives_the_probe(tmp_path, write):
    capture, lone = open_capture(write(tmp_path)), write is layouts.sun_rgbd
    assert len(capture) == 2 - lone and not capture.faults
    for frame in capture:
        assert np.abs(frame.color.astype(int) - COLOR).mean() < 4
        np.testing.assert_allclose(frame.depth, DEPTH, atol=6e-4)
        np.testing.assert_allclose(frame.camera.matrix, K, atol=1e-3)
        assert frame.camera.distortion is None
        assert lone or np.allclose(frame.world_from_camera, POSE, atol=1e-5)


def test_a_tree_names_frames_by_their_place(tmp_path):
    layouts.bop(tmp_path / "test" / "b")
    layouts.sens(tmp_path / "a")
    (layouts.frame_folder(tmp_path / "out") / "expected_error").mkdir()
    capture = open_capture(tmp_path)
    assert [shot.stem for shot in capture.shots] == ["a/0", "a/1", "test/000000", "test/000012"]
    assert not capture.one_world


def test_tum_knows_its_cameras_by_name(tmp_path):
    root = layouts.tum(tmp_path / "rgbd_dataset_freiburg3_cabinet")
    (root / "intrinsics.txt").unlink()
    np.testing.assert_allclose(
        open_capture(root)[0].camera.resized(640, 480).matrix, pinhole(535.4, 539.2, 320.1, 247.6), atol=1e-3
    )


def test_frames_pair_by_name_in_counting_order(tmp_path):
    colors = [f"color/{name}" for name in ("10.JPG", "2.jpg", "3.jpg", ".DS_Store")]
    for name in colors + [f"depth/{stem}.png" for stem in ("10", "2", "._2", "4")]:
        put(tmp_path / name, b"")
    capture = open_capture(tmp_path)
    assert [(shot.color.name, shot.depth.name) for shot in capture.shots] == [("2.jpg", "2.png"), ("10.JPG", "10.png")]
    assert len(capture.faults) == 2 and "3.jpg" in capture.faults[0] and "4.png" in capture.faults[1]


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("image.jpg arkit_depth.png", "image.jpg arkit_depth.png"),
        ("a_rgb.png a_depth.png b_depth.npy b_rgb.png", "a_rgb.png a_depth.png b_rgb.png b_depth.npy"),
        ("color_aligned_to_depth.png depth.png", "color_aligned_to_depth.png depth.png"),
        ("2026.01.15_1.jpg 2026.01.15_1.png 2026.01.15_2.jpg 2026.01.15_2.png 2026.01.15_3.png",
         "2026.01.15_1.jpg 2026.01.15_1.png 2026.01.15_2.jpg 2026.01.15_2.png"),
        ("7.jpg 7.png 7_mask.png", "7.jpg 7.png"),
        ("a_Color_1700000000033.250.png a_Depth_1700000000001.1.png a_Depth_1700000000034.9.png",
         "a_Color_1700000000033.250.png a_Depth_1700000000034.9.png"),
        ("rgb_1.png depth_1.png rgb_2.png depth_3.png", "rgb_1.png depth_1.png"),
    ],
)  # fmt: skip
def test_loose_files_pair_by_name_or_time(tmp_path, names, pairs):
    for name in names.split():
        put(tmp_path / name, b"")
    assert [path.name for shot in open_capture(tmp_path).shots for path in shot.files] == pairs.split()


def test_a_folder_without_depth_is_refused(tmp_path):
    put(tmp_path / "color" / "0.png", COLOR)
    with pytest.raises(InputError, match="no depth maps"):
        open_capture(tmp_path)
    assert open_capture(tmp_path, needs_depth=False)[0].color.shape == COLOR.shape


def test_a_missing_file_of_intrinsics_is_not_guessed(tmp_path):
    (layouts.frame_folder(tmp_path) / "intrinsics.txt").unlink()
    put(tmp_path / "intrinsics" / "0.txt", K)
    capture = open_capture(tmp_path)
    np.testing.assert_allclose(capture[0].camera.matrix, K, atol=1e-4)
    with pytest.raises(InputError, match=r"1\.txt: no such file"):
        capture[1]


def test_options_override_the_files(tmp_path):
    options = ReadOptions(intrinsics="100,101,80,60", units_per_metre=2000, frames="1:")
    (frame,) = open_capture(layouts.frame_folder(tmp_path), options=options)
    np.testing.assert_allclose(frame.camera.matrix, pinhole(100, 101, 80, 60))
    assert frame.stem == "1" and np.abs(frame.depth - DEPTH / 2).max() < 1e-3 and not frame.assumed


def test_a_phones_least_confident_depth_is_a_hole(tmp_path):
    levels = (np.indices(DEPTH.shape)[1] % 3).astype(np.uint8)
    for least in (0, 1, 2):
        frame = open_capture(layouts.scanner_app(tmp_path, levels), options=ReadOptions(min_confidence=least))[0]
        np.testing.assert_array_equal(frame.depth > 0, levels >= least)


def test_video_frames_come_by_number_in_any_order(tmp_path):
    capture = open_capture(layouts.stray_scanner(tmp_path, [np.full_like(COLOR, 8 * n) for n in range(30)]))
    for number in (3, 2, 25, 0, 29):
        assert capture[number].color.mean() == pytest.approx(8 * number, abs=3.5)


def test_a_sens_file_with_a_lost_pose_and_a_cut_tail_gives_its_whole_frames(tmp_path):
    capture = open_capture(put(tmp_path / "a.sens", layouts.sens_bytes([np.full((4, 4), -np.inf), POSE, POSE])[:-100]))
    assert [frame.world_from_camera is None for frame in capture] == [True, False]
    assert "cut short after 2 of its 3" in capture.faults[0]


def test_a_damaged_sens_file_ends_in_a_clear_error_or_in_frames(tmp_path):
    whole, random, refused = layouts.sens_bytes([POSE]), np.random.default_rng(0), 0
    for _ in range(400):
        content = bytearray(whole[: None if random.random() < 0.8 else random.integers(len(whole))] or b"0")
        for place in random.integers(min(len(content), random.choice([410, len(whole)])), size=3):
            content[place : place + 4] = random.choice([b"\xff" * 4, struct.pack("<f", np.nan), random.bytes(4)])[
                :4
            ].ljust(4, b"\0")
        refused += 1
        with contextlib.suppress(InputError):
            assert np.isfinite(open_capture(put(tmp_path / "a.sens", bytes(content)))[0].depth).all()
            refused -= 1
    assert 50 < refused < 400


def _depth_from(camera, color_from_depth):
    """What a second camera sees of the probe's planes, and of a board that hangs 1 m before the first."""
    rays = np.asarray(camera.rays().direction.stack(), float) @ color_from_depth[:3, :3].T
    origin = color_from_depth[:3, 3]
    walls = 1 / (-rays @ NORMALS.T / (DISTANCES + NORMALS @ origin)).max(-1)
    reach = (1 - origin[2]) / rays[..., 2]
    return np.where((np.abs(origin + reach[..., None] * rays)[..., :2] < 0.15).all(-1), reach, walls)


@pytest.fixture
def rig(tmp_path):
    """A RealSense's unaligned streams: the depth camera is wider, of another aspect, and a little aside."""
    step = np.eye(4)
    step[:3] = np.column_stack([layouts.Rotation.from_rotvec((0.01, -0.02, 0.015)).as_matrix(), (0.05, 0, 0.002)])
    own = Camera(pinhole(105, 105, 104, 61).astype(np.float32), 212, 120)
    put(tmp_path / "rgb.png", COLOR)
    put(tmp_path / "depth.png", depth_in(1000, _depth_from(own, step)))
    return {
        "color": {"width": 160, "height": 120, "K": K.tolist()},
        "depth": {"width": 212, "height": 120, "K": own.matrix.tolist()},
        "depth_to_color": {"rotation": step[:3, :3].T.ravel().tolist(), "translation": step[:3, 3].tolist()},
    }, step


def _assert_aligned(frame):
    exact = _depth_from(frame.camera.resized(*frame.depth.shape[::-1]), np.eye(4))
    errors = np.abs(frame.depth - exact)[frame.depth > 0]
    assert errors.size > 0.9 * exact.size and np.percentile(errors, 95) < 0.002 and np.mean(errors > 0.1) < 0.005


def test_depth_from_another_camera_is_aligned_by_the_calibration_beside_it(tmp_path, rig):
    with pytest.raises(InputError, match=r"160x120 and .* is 212x120"):
        open_capture(tmp_path)[0]
    put(tmp_path / "calibration.json", rig[0])
    _assert_aligned(open_capture(tmp_path)[0])


def test_options_align_too_and_a_transform_may_run_backwards_in_millimetres(tmp_path, rig):
    backwards = np.linalg.inv(rig[1]) * np.where(np.arange(16).reshape(4, 4) % 4 == 3, [[1000], [1000], [1000], [1]], 1)
    files = [put(tmp_path / "a.json", rig[0]["color"]), put(tmp_path / "b.json", rig[0]["depth"])]
    options = ReadOptions(
        files[0], depth_intrinsics=files[1], extrinsics=put(tmp_path / "color_to_depth.txt", backwards)
    )
    _assert_aligned(open_capture(tmp_path / "rgb.png", tmp_path / "depth.png", options=options)[0])


def test_it_is_not_guessed_whether_depth_of_the_colours_size_was_aligned(tmp_path, rig):
    put(tmp_path / "depth.png", depth_in(1000))
    put(tmp_path / "calibration.json", rig[0])
    np.testing.assert_allclose(open_capture(tmp_path)[0].depth, DEPTH, atol=6e-4)  # Not the depth camera's size.
    put(tmp_path / "calibration.json", rig[0] | {"depth": {"width": 160, "height": 120, "K": [90, 90, 80, 60]}})
    with pytest.raises(InputError, match="--alignment done or --alignment needed"):
        open_capture(tmp_path)[0]
    np.testing.assert_allclose(open_capture(tmp_path, options=ReadOptions(alignment="done"))[0].depth, DEPTH, atol=6e-4)


def test_seven_scenes_is_aligned_with_a_kinects_usual_calibration(tmp_path):
    step = np.eye(4)
    step[0, 3] = -0.026
    depth = depth_in(1000, _depth_from(Camera(pinhole(585, 585, 320, 240), 640, 480), step))
    depth[:5] = 65535
    for end, content in (("color.png", corner(640, 480).color), ("depth.png", depth), ("pose.txt", POSE)):
        put(tmp_path / f"frame-000000.{end}", content)
    frame = open_capture(tmp_path)[0]
    seen = frame.depth > 0
    assert 0.7 < seen.mean() < 0.85  # The depth camera's view is the narrower.
    assert np.percentile(np.abs(frame.depth - _depth_from(frame.camera, np.eye(4)))[seen], 99) < 0.002
    np.testing.assert_allclose(frame.world_from_camera @ step, POSE, atol=1e-6)
