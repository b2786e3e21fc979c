import numpy as np
import pytest

from sphere_normals import Camera, InputError, ReadOptions, open_capture
from sphere_normals.captures.calibration.stated import pinhole
from sphere_normals.captures.layouts.frame_folder import has_frame, write_frame
from sphere_normals.cli.main import main
from tests import layouts
from tests.captures.recordings import COLOR_FROM_DEPTH, DEPTH_CAMERA, UNALIGNED
from tests.captures.scene import assert_aligned, view
from tests.layouts import COLOR, DEPTH, POSE, K, depth_in, put

FOV = ReadOptions(fov=60)
NAMED = dict(zip(("fx", "fy", "cx", "cy"), K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), strict=True))


def pair(root, color="color.png", depth="depth.png"):
    put(root / color, COLOR)
    put(root / depth, depth_in(1000))
    return root


def test_what_is_written_is_read_back(tmp_path):
    camera = Camera(K, 160, 120, np.float32([0.1, -0.2, 0.001, 0.002, 0.05]))
    write_frame(tmp_path, "a", {"color": COLOR, "depth": DEPTH, "labels": None}, camera, POSE)
    (frame,) = open_capture(tmp_path)
    assert has_frame(tmp_path, "a") and not has_frame(tmp_path, "b") and np.array_equal(frame.color, COLOR)
    np.testing.assert_allclose(frame.depth, DEPTH, atol=6e-4)
    np.testing.assert_allclose(frame.camera.coefficients(), camera.coefficients(), atol=1e-6)
    np.testing.assert_allclose(frame.world_from_camera, POSE, atol=1e-6)


def test_frames_pair_by_name_in_counting_order(tmp_path):
    colors = [f"color/{name}" for name in ("10.JPG", "2.jpg", "3.jpg", ".DS_Store")]
    for name in colors + [f"depth/{stem}.png" for stem in ("10", "2", "._2", "4")]:
        put(tmp_path / name, b"")
    capture = open_capture(tmp_path, options=FOV)
    assert [(shot.color.name, shot.depth.name) for shot in capture.shots] == [("2.jpg", "2.png"), ("10.JPG", "10.png")]
    assert len(capture.faults) == 2 and "3.jpg" in capture.faults[0] and "4.png" in capture.faults[1]


@pytest.mark.parametrize(("frames", "faulty"), [(":2", False), ("3:", False), ("1:3", True), ("::3", False)])
def test_a_fault_counts_only_if_its_frame_is_selected(tmp_path, frames, faulty):
    for name in ("rgb_0", "depth_0", "rgb_1", "depth_1", "depth_2", "rgb_3", "depth_3"):
        put(tmp_path / f"{name}.png", b"")
    assert bool(open_capture(tmp_path, options=ReadOptions(fov=60, frames=frames)).faults) == faulty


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
        ("mask_rgb.png mask_depth.png tv_8k_rgb.png tv_8k_depth.png",
         "mask_rgb.png mask_depth.png tv_8k_rgb.png tv_8k_depth.png"),
        ("RGBImages/1.png DepthImages/1.png", "RGBImages/1.png DepthImages/1.png"),
        ("rgb.png depth.png gt_depth.png", "rgb.png depth.png"),
        ("1_rgb.png 1_depth.png 1_depth_aligned.png", "1_rgb.png 1_depth_aligned.png"),
        ("rgb/1.png depth_not_aligned/1.png depth_to_color/1.png", "rgb/1.png depth_to_color/1.png"),
    ],
)  # fmt: skip
def test_files_pair_by_name_or_time(tmp_path, names, pairs):
    for name in names.split():
        put(tmp_path / name, b"")
    shots = open_capture(tmp_path, options=FOV).shots
    assert [path.relative_to(tmp_path).as_posix() for shot in shots for path in shot.files] == pairs.split()


@pytest.mark.parametrize(("preview", "depth"), [("depth_1.png", "depth_1.npy"), ("depth/1.png", "depth_raw/1.png")])
def test_a_preview_gives_way_to_the_depth_beside_it(tmp_path, preview, depth):
    pair(tmp_path, "rgb_1.png", depth)
    put(tmp_path / preview, COLOR)
    capture = open_capture(tmp_path, options=FOV)
    np.testing.assert_allclose(capture[0].depth, DEPTH, atol=6e-4)
    assert not capture.faults and capture.notes[0].startswith(f"not used: {preview}")


def test_every_file_that_looks_like_a_part_is_used_or_listed_with_a_reason(tmp_path, capsys):
    layouts.frame_folder(tmp_path)
    for name in ("masks/0.png", "depth_raw/0.png", "extra/take2/a.jpg", "calib_old.json", "clip.mp4", "notes.txt"):
        put(tmp_path / name, depth_in(1000) if name.endswith(".png") else "{}")
    assert main(["inspect", str(tmp_path)]) == 0
    lines = [line.partition(":")[2].strip() for line in capsys.readouterr().out.splitlines()]
    assert {
        f"{tmp_path / 'intrinsics.txt'}: a camera, as bare numbers",
        f"{tmp_path / 'pose' / '0.txt'} and 1 more: poses, as 4x4 matrices",
        'not used: masks/0.png: the name says "masks"',
        "not used: depth_raw/0.png: depth/ comes first",
        "not used: calib_old.json: intrinsics.txt comes first",
    } < set(lines)
    unused = [line.split(": ")[1] for line in lines if line.startswith("not used")]
    assert unused == ["calib_old.json", "clip.mp4", "depth_raw/0.png", "extra/take2/a.jpg", "masks/0.png"]


def test_no_camera_is_made_up(tmp_path):
    for paths in ([pair(tmp_path)], [tmp_path / "depth.png"], [tmp_path / "color.png", tmp_path / "depth.png"]):
        with pytest.raises(InputError, match=r"no calibration.*--fov"):
            open_capture(*paths)
        camera = open_capture(*paths, options=ReadOptions(fov=90))[0].camera
        np.testing.assert_allclose(camera.matrix, pinhole(80, 80, 79.5, 59.5), rtol=1e-6)


def test_a_calibration_comes_before_a_field_of_view(tmp_path):
    capture = open_capture(layouts.frame_folder(tmp_path), options=FOV)
    assert np.allclose(capture[0].camera.matrix, K) and "--fov is not used" in capture.notes[0]


def test_pictures_open_without_depth_and_say_whether_their_camera_is_known(tmp_path):
    picture = put(tmp_path / "color" / "0.png", COLOR)
    with pytest.raises(InputError, match="no depth maps"):
        open_capture(tmp_path)
    for path in (tmp_path, picture):
        for options, focal in ((ReadOptions(), None), (ReadOptions(fov=90), 80), (ReadOptions("99,99,80,60"), 99)):
            (frame,) = open_capture(path, options=options, needs_depth=False)
            assert np.array_equal(frame.color, COLOR) and frame.is_calibrated == bool(focal)
            assert not focal or frame.camera.matrix[0, 0] == pytest.approx(focal)


def test_a_missing_file_of_intrinsics_is_not_guessed(tmp_path):
    (layouts.frame_folder(tmp_path) / "intrinsics.txt").unlink()
    put(tmp_path / "intrinsics" / "0.txt", K)
    capture = open_capture(tmp_path)
    np.testing.assert_allclose(capture[0].camera.matrix, K, atol=1e-4)
    with pytest.raises(InputError, match=r"1\.png: no calibration"):
        capture[1]


@pytest.mark.parametrize(
    "files",
    [
        {"d435_821312.json": {"color": NAMED}, "counts.txt": "1 2 3 4"},
        {"color.json": NAMED},
        {"cam_K.txt": K, "camera_settings.json": {"exposure": 5}},
        {"camK.npy": K, "cam_in_table.npy": POSE, "meta/color.txt": "mug 1 2 3", "camera/color.txt": POSE},
        {"calib/left.yml": "fx: 128\nfy: 132.8\ncx: 82.7\ncy: 54.7"},
        {"intrinsics_640.txt": pinhole(512, 512, 320, 240), "intrinsics_160.txt": K},
        {"K_color.txt": K, "K_depth_aligned.txt": K, "K_depth.txt": pinhole(90, 90, 106, 60)},
    ],
    ids=lambda files: next(iter(files)),
)
def test_the_camera_is_found_by_what_files_hold(tmp_path, files):
    for name, content in files.items():
        put(tmp_path / name, content)
    np.testing.assert_allclose(open_capture(pair(tmp_path))[0].camera.matrix, K, atol=1e-4)


def test_a_file_that_need_be_no_calibration_may_hold_only_the_unit(tmp_path):
    put(pair(tmp_path / "calibration_test") / "K.txt", K)
    put(tmp_path / "calibration_test" / "depth_meta.json", {"fps": 30, "depth_scale": 0.00025})
    assert open_capture(tmp_path / "calibration_test")[0].units_per_metre == 4000


def test_a_lens_and_a_unit_may_have_files_of_their_own(tmp_path):
    put(pair(tmp_path) / "mtx.npy", K)
    put(tmp_path / "dist.npy", np.array([[0.1, 0.2, 0, 0, 0.3]]))
    put(tmp_path / "depth_scale.txt", "0.00025")
    (frame,) = open_capture(tmp_path)
    assert frame.units_per_metre == 4000 and frame.camera.distortion[4] == pytest.approx(0.3)


def test_options_override_the_files_but_keep_the_stated_unit(tmp_path):
    options = ReadOptions(intrinsics="100,101,80,60", units_per_metre=2000, frames="1:")
    (frame,) = open_capture(layouts.frame_folder(tmp_path / "a"), options=options)
    np.testing.assert_allclose(frame.camera.matrix, pinhole(100, 101, 80, 60))
    assert frame.stem == "1" and np.abs(frame.depth - DEPTH / 2).max() < 1e-3 and not frame.assumed
    other = open_capture(layouts.other_names(tmp_path / "b"), options=ReadOptions("100,101,80,60"))
    assert other[0].units_per_metre == 4000


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
@pytest.mark.parametrize(("folder", "lens"), [("image_rect_color", "auto"), ("rgb", "rectified")])
def test_rectified_images_take_the_projection(tmp_path, model, folder, lens):
    info = {"k": [150, 0, 80, 0, 150, 60, 0, 0, 1], "d": [0.1, 0, 0, 0], "distortion_model": model}
    put(tmp_path / "camera_info.json", info | {"p": np.pad(K, ((0, 0), (0, 1))).ravel().tolist()})
    camera = open_capture(pair(tmp_path, f"{folder}/0.png", "depth/0.png"), options=ReadOptions(lens=lens))[0].camera
    assert np.allclose(camera.matrix, K) and camera.distortion is None
    if model == "plumb_bob":
        raw = open_capture(tmp_path, options=ReadOptions(lens="raw"))[0].camera
        assert raw.matrix[0, 0] == 150 and raw.distortion[0] == pytest.approx(0.1)


@pytest.fixture
def rig(tmp_path):
    """A RealSense's unaligned streams."""
    put(tmp_path / "rgb.png", view().color)
    put(tmp_path / "depth.png", depth_in(1000, UNALIGNED))
    rotation, translation = COLOR_FROM_DEPTH[:3, :3].T.ravel().tolist(), COLOR_FROM_DEPTH[:3, 3].tolist()
    return {
        "color": {"width": 160, "height": 120, "K": K.tolist()},
        "depth": {"width": 212, "height": 120, "K": DEPTH_CAMERA.matrix.tolist()},
        "depth_to_color": {"rotation": rotation, "translation": translation},
    }


def test_depth_from_another_camera_is_aligned_by_the_calibration_beside_it(tmp_path, rig):
    with pytest.raises(InputError, match=r"160x120 and .* is 212x120"):
        open_capture(tmp_path, options=FOV)[0]
    put(tmp_path / "calibration.json", rig)
    assert_aligned(open_capture(tmp_path)[0])


def test_options_align_too_and_a_transform_may_run_backwards_in_millimetres(tmp_path, rig):
    backwards = np.linalg.inv(COLOR_FROM_DEPTH)
    backwards[:3, 3] *= 1000
    color, depth = put(tmp_path / "a.json", rig["color"]), put(tmp_path / "b.json", rig["depth"])
    options = ReadOptions(color, depth_intrinsics=depth, extrinsics=put(tmp_path / "color_to_depth.txt", backwards))
    assert_aligned(open_capture(tmp_path / "rgb.png", tmp_path / "depth.png", options=options)[0])


def test_it_is_not_guessed_whether_depth_of_the_colours_size_was_aligned(tmp_path, rig):
    put(pair(tmp_path, "rgb.png") / "calibration.json", rig)
    np.testing.assert_allclose(open_capture(tmp_path)[0].depth, DEPTH, atol=6e-4)  # Not the depth camera's size.
    put(tmp_path / "calibration.json", rig | {"depth": {"width": 160, "height": 120, "K": [90, 90, 80, 60]}})
    with pytest.raises(InputError, match="--alignment done or --alignment needed"):
        open_capture(tmp_path)[0]
    np.testing.assert_allclose(open_capture(tmp_path, options=ReadOptions(alignment="done"))[0].depth, DEPTH, atol=6e-4)
