import json
import struct
from pathlib import Path

import numpy as np
import pytest

from sphere_normals import Camera, InputError, ReadOptions, open_capture
from sphere_normals.captures.calibration.stated import pinhole
from sphere_normals.captures.layouts import modules
from tests import layouts
from tests.captures.damage import ROUNDS, assert_some_read_and_some_refused, damaged_binary, damaged_text
from tests.captures.scene import WALK, assert_aligned, pose_of, row_of, view
from tests.layouts import COLOR, DEPTH, POSE, K, depth_in, put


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


def test_a_new_file_among_the_layouts_is_a_new_layout(tmp_path, monkeypatch):
    source = """
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.shot import Shot

def read(path, options):
    return Capture("mine", [Shot("z", None, path / "z.png")]) if (path / "mine").exists() else None
"""
    monkeypatch.setattr(
        "sphere_normals.captures.layouts.__path__", [str(put(tmp_path / "code" / "mine.py", source).parent)]
    )
    monkeypatch.setattr("sphere_normals.captures.layouts.modules", modules.__wrapped__)
    put(tmp_path / "mine", "")
    put(tmp_path / "z.png", depth_in(1000))
    capture = open_capture(tmp_path, options=ReadOptions(fov=60))
    assert capture.layout == "mine" and np.abs(capture[0].depth - DEPTH).max() < 1e-3


def test_a_tree_names_frames_by_their_place_and_goes_on_past_a_capture_that_is_refused(tmp_path):
    layouts.bop(tmp_path / "test" / "b")
    layouts.sens(tmp_path / "a")
    (layouts.frame_folder(tmp_path / "out") / "expected_error").mkdir()
    (layouts.frame_folder(tmp_path / "z") / "intrinsics.txt").unlink()
    put(tmp_path / "bounds.npy", np.ones((2, 3), np.float32))
    capture = open_capture(tmp_path)
    assert [shot.stem for shot in capture.shots] == ["a/0", "a/1", "test/000000", "test/000012"]
    assert not capture.one_world and "not used: bounds.npy" in capture.notes[0]
    assert [fault.startswith(f"{tmp_path / 'z'}: no calibration") for fault in capture.faults] == [True]


def test_tum_knows_its_own_cameras_by_name_and_no_others(tmp_path):
    root = layouts.tum(tmp_path / "rgbd_dataset_freiburg3_cabinet")
    (root / "intrinsics.txt").unlink()
    camera = open_capture(root)[0].camera.resized(640, 480)
    np.testing.assert_allclose(camera.matrix, pinhole(535.4, 539.2, 320.1, 247.6), atol=1e-3)
    with pytest.raises(InputError, match="no calibration"):
        open_capture(root.rename(tmp_path / "my_office"))


@pytest.mark.parametrize("three_d_match", [False, True])
def test_seven_scenes_is_aligned_with_a_kinects_usual_calibration(tmp_path, three_d_match):
    step = pose_of((-0.026, 0, 0))
    depth = depth_in(1000, view(step, Camera(pinhole(585, 585, 320, 240), 640, 480)).depth)
    depth[:5] = 65535
    color = view(camera=Camera(pinhole(525, 525, 320, 240), 640, 480)).color
    for end, content in (("color.png", color), ("depth.png", depth), ("pose.txt", POSE)):
        put(tmp_path / "seq-01" / f"frame-000000.{end}", content)
    if three_d_match:
        put(tmp_path / "camera-intrinsics.txt", pinhole(585, 585, 320, 240))
    frame = open_capture(tmp_path / "seq-01")[0]
    assert_aligned(frame, seen=0.7)  # The depth camera's view is the narrower.
    np.testing.assert_allclose(frame.world_from_camera @ step, POSE, atol=1e-6)


def test_the_names_of_seven_scenes_alone_do_not_make_a_kinect(tmp_path):
    folder = layouts.three_d_match(tmp_path).rename(tmp_path / "mine")
    (tmp_path / "camera-intrinsics.txt").unlink()
    with pytest.raises(InputError, match="no calibration"):
        open_capture(folder)


@pytest.mark.parametrize("values", [(0, 1, 2), (0, 127, 255), (0, 54, 255)])
def test_a_phones_least_confident_depth_is_a_hole(tmp_path, values):
    levels = np.indices(DEPTH.shape)[1] % 3
    layouts.scanner_app(tmp_path, np.uint8(values)[levels])
    for least in (0, 1, 2):
        frame = open_capture(tmp_path, options=ReadOptions(min_confidence=least))[0]
        np.testing.assert_array_equal(frame.depth > 0, levels >= least)


def test_stray_scanner_follows_the_focus(tmp_path):
    rows = [f"{n / 60}, {n:06}, 0, 0, 0, 0, 0, 0, 1, {120 + n}, {121 + n}, 80, 60, , " for n in (0, 1)]
    header = "timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x, distortion_center_y"
    put(layouts.stray_scanner(tmp_path) / "odometry.csv", "\n".join([header, *rows]))
    capture = open_capture(tmp_path)
    np.testing.assert_allclose(capture[1].camera.matrix, pinhole(121, 122, 80, 60))
    assert capture.is_posed and not capture.faults


def test_stray_scanners_extracted_pictures_must_count_as_its_depth_does(tmp_path):
    (layouts.stray_scanner(tmp_path) / "rgb.mp4").unlink()
    put(tmp_path / "images" / "frame_00001.png", COLOR)
    assert [frame.stem for frame in open_capture(tmp_path) if frame.color is not None] == ["000001"]
    put(tmp_path / "images" / "frame_00002.png", COLOR)
    with pytest.raises(InputError, match="no frame 2"):
        open_capture(tmp_path)


def test_record3d_follows_the_focus_and_takes_identities_for_unknown(tmp_path):
    metadata = json.loads((layouts.record3d_exr(tmp_path) / "metadata.json").read_text())
    metadata |= {
        "poses": [[0, 0, 0, 1, 0, 0, 0]] * 2,
        "perFrameIntrinsicCoeffs": [[120 + n, 121, 80, 60] for n in (0, 1)],
    }
    put(tmp_path / "metadata.json", metadata)
    capture = open_capture(tmp_path)
    np.testing.assert_allclose(capture[1].camera.matrix, pinhole(121, 121, 80, 60))
    assert not capture.is_posed


def test_arkit_scenes_has_poses_between_its_rows(tmp_path):
    rows = [[time, 0, 0, 0, -x, 0, 0] for time, x in ((305.367, 1), (305.467, 2))]
    put(layouts.arkit_scenes(tmp_path) / "lowres_wide.traj", np.array(rows))
    assert [frame.world_from_camera[0, 3] for frame in open_capture(tmp_path)] == pytest.approx([1.1, 1.27])


def test_nerfstudio_lists_its_lens_in_its_own_order_and_may_count_floats_in_millimetres(tmp_path):
    transforms = json.loads((layouts.nerfstudio(tmp_path) / "transforms.json").read_text())
    transforms["frames"][0]["depth_file_path"] = put(tmp_path / "z.npy", 1000 * DEPTH).name
    transforms["frames"][1]["distortion_params"] = [0.1, 0.2, 0.3, 0.01, 0, 0]
    put(tmp_path / "transforms.json", transforms | {"distortion_params": [0.1, 0.2, 0.3, 0, 0.004, 0.005]})
    capture = open_capture(tmp_path)
    np.testing.assert_allclose(capture[0].camera.distortion[:5], [0.1, 0.2, 0.004, 0.005, 0.3])
    np.testing.assert_allclose(capture[0].depth, DEPTH, rtol=1e-6)
    with pytest.raises(InputError, match="k4"):
        capture[1]


def _colmap_text(model):
    put(
        model / "cameras.txt",
        "# Camera list\n1 PINHOLE 160 120 128 132.8 83.2 55.2\n2 SIMPLE_RADIAL 320 240 260 161 121 0.02\n",
    )
    rows = []
    for number, pose in enumerate(WALK[:2]):
        *step, x, y, z, w = row_of(np.linalg.inv(pose))
        points = "1.5 2.5 -1 " * 4 * number
        rows.append(
            f"{7 - number} {w} {x} {y} {z} {' '.join(map(str, step))} {number + 1} frame_{number}.png\n{points}"
        )
    return put(model / "images.txt", "# Image list\n" + "\n".join(rows))


def _colmap_binary(model):
    cameras = [(1, 1, 160, 120, (128, 132.8, 83.2, 55.2)), (2, 2, 320, 240, (260, 161, 121, 0.02))]
    put(
        model / "cameras.bin",
        struct.pack("<Q", 2) + b"".join(struct.pack("<2I2Q4d", *one[:4], *one[4]) for one in cameras),
    )
    content = struct.pack("<Q", 2)
    for number, pose in enumerate(WALK[:2]):
        *step, x, y, z, w = row_of(np.linalg.inv(pose))
        content += struct.pack("<I7dI", 7 - number, w, x, y, z, *step, number + 1) + f"frame_{number}.png\0".encode()
        content += struct.pack("<Q", 4 * number) + bytes(4 * 24 * number)
    return put(model / "images.bin", content)


def _colmap(root, write):
    for number in (0, 1):
        put(root / "images" / f"frame_{number}.png", COLOR)
        put(root / "depths" / f"frame_{number}.png", depth_in(1000))
    return write(root / "sparse" / "0")


@pytest.mark.parametrize("write", [_colmap_text, _colmap_binary])
def test_colmap_gives_each_image_its_camera_and_its_poses_only_on_request(tmp_path, write):
    images = _colmap(tmp_path, write)
    first, second = capture = open_capture(tmp_path)
    np.testing.assert_allclose(first.camera.matrix, K, atol=1e-4)
    np.testing.assert_allclose(second.camera.matrix, pinhole(130, 130, 80, 60))
    assert second.camera.distortion[0] == pytest.approx(0.02) and not capture.is_posed
    posed = open_capture(tmp_path, options=ReadOptions(poses=images))
    np.testing.assert_allclose(posed[1].world_from_camera, WALK[1], atol=1e-9)


def test_a_sens_file_with_a_lost_pose_and_a_cut_tail_gives_its_whole_frames(tmp_path):
    capture = open_capture(put(tmp_path / "a.sens", layouts.sens_bytes([np.full((4, 4), -np.inf), POSE, POSE])[:-100]))
    assert [frame.world_from_camera is None for frame in capture] == [True, False]
    assert "cut short after 2 of its 3" in capture.faults[0]


def _colmap_model(root):
    _colmap(root, _colmap_binary)
    return root


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (layouts.sens, "scene0000_00.sens"),
        (layouts.bop, "scene_camera.json"),
        (layouts.nerfstudio, "transforms.json"),
        (layouts.record3d_exr, "metadata.json"),
        (layouts.isaac_sim, "camera_params_0000.json"),
        (layouts.polycam, "keyframes/corrected_cameras/7100000.json"),
        (layouts.scanner_app, "frame_00000.json"),
        (layouts.arkit_scenes, "lowres_wide.traj"),
        (layouts.tum, "rgb.txt"),
        (layouts.stray_scanner, "odometry.csv"),
        (layouts.stray_scanner, "rgb.mp4"),
        (_colmap_model, "sparse/0/cameras.bin"),
        (_colmap_model, "sparse/0/images.bin"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_ends_in_a_clear_error_or_in_frames(tmp_path, write, name):
    path = write(tmp_path)
    damaged = damaged_binary if Path(name).suffix in (".sens", ".mp4", ".bin") else damaged_text

    def is_read(content):
        put(tmp_path / name, content)
        capture = open_capture(path, options=ReadOptions(checks=False))
        assert np.isfinite(capture[0].depth).all() and np.isfinite(capture[0].camera.matrix).all()
        return not capture.faults

    assert_some_read_and_some_refused(is_read, damaged((tmp_path / name).read_bytes(), ROUNDS))
