import struct
import tracemalloc

import av
import cv2
import numpy as np
import pytest

from sphere_normals import Camera, InputError, ReadOptions, open_capture
from sphere_normals.captures.calibration.stated import pinhole
from sphere_normals.io.images import encode_image
from tests import layouts
from tests.captures import recordings
from tests.captures.damage import ROUNDS, assert_some_read_and_some_refused, damaged_binary
from tests.captures.recordings import ALIGNED, COLOR, START, Bag, marked
from tests.captures.scene import CAMERA, WALK, assert_aligned, row_of, view
from tests.layouts import K, depth_in, put

CONTAINERS = [
    ("a.bag", None),
    ("a.bag", "BZ2"),
    ("a.bag", "LZ4"),
    ("a.db3", None),
    ("a.mcap", None),
    ("a.mcap", "STORAGE"),
]
MILLIMETRES = depth_in(1000, ALIGNED)


@pytest.mark.parametrize(("name", "compression"), CONTAINERS)
def test_each_container_gives_frames_aligned_by_its_own_calibration(tmp_path, name, compression):
    bag = recordings.ros_camera(tmp_path / name, compression=compression)
    for path in {bag.path, bag.file}:
        capture = open_capture(path)
        assert [shot.stem for shot in capture.shots] == [f"{START}.{part}" for part in ("000000", "125000", "250000")]
        assert not capture.faults and not capture.notes
        for number in (2, 0):
            np.testing.assert_array_equal(capture[number].color, marked(number))
        np.testing.assert_allclose(capture[1].camera.matrix, K)
        assert_aligned(capture[1])


@pytest.mark.parametrize(("name", "compression"), CONTAINERS)
def test_a_cut_recording_gives_its_whole_frames_and_says_so(tmp_path, name, compression):
    file = recordings.ros_camera(tmp_path / name, 24, compression).file
    whole = file.read_bytes()
    capture = open_capture(put(tmp_path / "cut" / name, whole[: len(whole) * 6 // 10]))
    assert 8 < len(capture) < 24 and [f"the {len(capture)} whole frames" in fault for fault in capture.faults] == [True]
    for number, frame in enumerate(capture):
        np.testing.assert_array_equal(frame.color, marked(number))


def test_a_bag_that_was_never_closed_is_read_to_its_end(tmp_path):
    whole = recordings.ros_camera(tmp_path / "a.bag").file.read_bytes()
    place = whole.index(b"index_pos=") + len("index_pos=")
    (index_start,) = struct.unpack_from("<Q", whole, place)
    capture = open_capture(put(tmp_path / "b.bag", whole[:place] + bytes(8) + whole[place + 8 : index_start]))
    assert len(capture) == 3 and "cut short" in capture.faults[0]


def test_the_parts_of_a_split_bag_are_one_capture(tmp_path):
    first = recordings.ros_camera(tmp_path / "a.mcap", 2).file
    with Bag(tmp_path / "b.mcap") as bag:
        bag.image("/camera/color/image_raw", marked(7), "rgb8", START + 1)
        bag.image("/camera/depth/image_rect_raw", depth_in(1000, recordings.UNALIGNED), "16UC1", START + 1, "depth")
    for number, part in enumerate((first, bag.file)):
        put(tmp_path / "killed" / f"run_{number}.mcap", part.read_bytes())
    capture = open_capture(tmp_path / "killed")
    assert [frame.color[0, 0, 0] for frame in capture] == [0, 1, 7]
    assert_aligned(capture[2])


@pytest.mark.parametrize("name", ["a.bag", "a.db3", "a.mcap"])
def test_ten_times_the_frames_take_no_more_memory_than_their_index(tmp_path, name):
    def peak(count):
        (tmp_path / str(count)).mkdir()
        path = recordings.ros_camera(tmp_path / str(count) / name, count).path
        tracemalloc.start()
        assert sum(1 for _ in open_capture(path, options=ReadOptions(checks=False))) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # Imports and compiles.
    assert peak(60) - peak(6) < 54 * 0.1 * COLOR.nbytes


def test_realsense_has_its_own_unit_and_extrinsics(tmp_path):
    capture = open_capture(recordings.realsense(tmp_path / "a.bag"))
    assert capture.layout == "a RealSense recording" and "Infrared_1" in capture.notes[0]
    assert [frame.color[0, 0, 0] for frame in capture] == [0, 1, 2] and capture[0].units_per_metre == 10000
    assert_aligned(capture[0])


def test_a_realsense_unit_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="--units-per-metre"):
        open_capture(recordings.realsense(tmp_path / "a.bag", unit=None))
    assert_aligned(open_capture(tmp_path / "a.bag", options=ReadOptions(units_per_metre=10000))[0])


def test_streams_on_two_clocks_pair_by_arrival(tmp_path):
    capture = open_capture(recordings.realsense(tmp_path / "a.bag", clock_offset=500))
    assert len(capture) == 3 and any("when they were recorded" in note for note in capture.notes)


def _two_devices(path):
    with Bag(path) as bag:
        for number, device in enumerate(("/front", "/rear")):
            bag.info(f"{device}/color/camera_info", CAMERA)
            bag.image(f"{device}/color/image_raw", marked(number), "rgb8")
            bag.image(f"{device}/infra1/image_rect_raw", COLOR[..., 0], "mono8")
            bag.image(f"{device}/depth/image_rect_raw", 0 * MILLIMETRES, "16UC1", frame="depth")
            bag.image(f"{device}/aligned_depth_to_color/image_raw", MILLIMETRES + np.uint16(number), "16UC1")
    return path


def test_topics_are_chosen_where_there_are_several(tmp_path):
    with pytest.raises(InputError, match=r"--depth-topic among /front/aligned.*, /rear/aligned"):
        open_capture(_two_devices(tmp_path / "a.bag"))
    for choice in ({"color_topic": "rear/color/image_raw"}, {"depth_topic": "/rear/aligned_depth_to_color/image_raw"}):
        (frame,) = open_capture(tmp_path / "a.bag", options=ReadOptions(**choice))
        assert frame.color[0, 0, 0] == 1
        np.testing.assert_allclose(frame.depth, (MILLIMETRES + 1) / 1000, atol=1e-6)
    with pytest.raises(InputError, match=r"no images on /side, but on /front"):
        open_capture(tmp_path / "a.bag", options=ReadOptions(depth_topic="/side"))


@pytest.mark.parametrize("topic", ["image_raw", "image_rect_color"])
def test_rectified_topics_take_the_projection(tmp_path, topic):
    raw, lens = Camera(pinhole(150, 150, 80, 60), 160, 120), (0.1, -0.05, 0, 0, 0)
    with Bag(tmp_path / "a.mcap") as bag:
        bag.info("/rgb/camera_info", raw, lens=lens, rectified=K)
        bag.image(f"/rgb/{topic}", COLOR, "rgb8")
        bag.image("/depth_registered/image", MILLIMETRES, "16UC1")
    camera = open_capture(bag.path)[0].camera
    np.testing.assert_allclose(camera.matrix, K if "rect" in topic else raw.matrix)
    np.testing.assert_allclose(camera.coefficients()[:5], 0 if "rect" in topic else lens)


def test_what_a_recording_lacks_is_asked_for(tmp_path):
    with Bag(tmp_path / "a.bag") as bag:
        bag.info("/color/camera_info", Camera(np.zeros((3, 3)), 160, 120))
        bag.info("/depth/camera_info", recordings.DEPTH_CAMERA)
        bag.image("/color/image_raw", COLOR, "rgb8")
        bag.image("/depth/image_raw", depth_in(1000, recordings.UNALIGNED), "16UC1", frame="depth")
    with pytest.raises(InputError, match="no calibration"):
        open_capture(bag.path)
    camera, step = put(tmp_path / "K.txt", K), put(tmp_path / "step.txt", recordings.COLOR_FROM_DEPTH)
    with pytest.raises(InputError, match="pass --extrinsics"):
        open_capture(bag.path, options=ReadOptions(camera))[0]
    assert_aligned(open_capture(bag.path, options=ReadOptions(camera, extrinsics=step))[0])


def test_streams_that_name_no_frame_of_coordinates_are_not_taken_to_share_one(tmp_path):
    with Bag(tmp_path / "a.bag") as bag:
        bag.info("/color/camera_info", CAMERA)
        bag.info("/depth/camera_info", recordings.DEPTH_CAMERA)
        bag.image("/color/image_raw", COLOR, "rgb8", frame="")
        bag.image("/depth/image_raw", depth_in(1000, recordings.UNALIGNED), "16UC1", frame="")
    with pytest.raises(InputError, match="pass --extrinsics"):
        open_capture(bag.path)[0]


def _quantised(depth):
    gain, offset = 10100.0, -1009.0
    return struct.pack("<iff", 0, gain, offset) + encode_image(np.round(gain / depth + offset).astype(np.uint16))


_COLORS = {
    "bgr8": lambda bag: bag.image("/color/image", COLOR[..., ::-1], "bgr8"),
    "bgra8": lambda bag: bag.image("/color/image", cv2.cvtColor(COLOR, cv2.COLOR_RGB2BGRA), "bgra8"),
    "yuyv": lambda bag: bag.image("/color/image", cv2.cvtColor(COLOR, cv2.COLOR_RGB2YUV_YUY2), "yuv422_yuy2"),
    "bayer": lambda bag: bag.image(
        "/color/image", np.choose(np.sum(np.indices((120, 160)) % 2, 0), COLOR.transpose(2, 0, 1)), "bayer_rggb8"
    ),
    "jpeg": lambda bag: bag.compressed(
        "/color/image/compressed", encode_image(COLOR, ".jpg"), "rgb8; jpeg compressed bgr8"
    ),
}
_DEPTHS = {
    "big-endian": lambda bag: bag.image("/depth/image", MILLIMETRES.astype(">u2"), "16UC1"),
    "floats": lambda bag: bag.image("/depth/image", ALIGNED.astype(np.float32), "32FC1"),
    "png": lambda bag: bag.compressed(
        "/depth/image/compressedDepth", bytes(12) + encode_image(MILLIMETRES), "16UC1; compressedDepth png"
    ),
    "quantised": lambda bag: bag.compressed(
        "/depth/image/compressedDepth", _quantised(ALIGNED), "32FC1; compressedDepth"
    ),
    "plain png": lambda bag: bag.compressed(
        "/depth/image/compressed", encode_image(MILLIMETRES), "16UC1; png compressed"
    ),
}


@pytest.mark.parametrize(("color", "depth"), list(zip(_COLORS, _DEPTHS, strict=True)))
def test_each_encoding_gives_the_scene(tmp_path, color, depth):
    with Bag(tmp_path / "a.db3") as bag:
        bag.info("/color/camera_info", CAMERA)
        _COLORS[color](bag)
        _DEPTHS[depth](bag)
    (frame,) = open_capture(bag.path)
    assert np.abs(frame.color.astype(int) - COLOR).mean() < 3
    np.testing.assert_allclose(frame.depth, ALIGNED, atol=6e-4)


def test_a_trajectory_finds_a_recordings_frames_by_time(tmp_path):
    with Bag(tmp_path / "a.bag") as bag:
        bag.info("/color/camera_info", CAMERA)
        for number, pose in enumerate(WALK):
            bag.image("/color/image", view(pose).color, "rgb8", START + number)
            bag.image("/depth/image", depth_in(1000, view(pose).depth), "16UC1", START + number)
    rows = np.array([[START + number, *row_of(pose)] for number, pose in enumerate(WALK)])
    capture = open_capture(bag.path, options=ReadOptions(poses=put(tmp_path / "slam.txt", rows[1:])))
    assert capture.shots[0].world_from_camera is None
    np.testing.assert_allclose(capture.shots[2].world_from_camera, WALK[2], atol=1e-9)


@pytest.mark.parametrize(("name", "compression"), [*CONTAINERS[2:], CONTAINERS[0]])
def test_a_damaged_recording_ends_in_a_clear_error_or_in_frames(tmp_path, name, compression):
    small = Camera(pinhole(8, 8, 3.5, 2.5), 8, 6)
    with Bag(tmp_path / name, compression) as bag:
        bag.links(("base", "color", np.eye(4)))
        bag.info("/color/camera_info", small)
        bag.image("/color/image", COLOR[:6, :8], "bgr8")
        bag.image("/depth/image", MILLIMETRES[:6, :8], "16UC1")

    def is_read(content):
        assert np.isfinite(open_capture(put(tmp_path / "damaged" / name, content))[0].depth).all()
        return True

    assert_some_read_and_some_refused(is_read, damaged_binary(bag.file.read_bytes(), ROUNDS))


@pytest.fixture(scope="module")
def kinect(tmp_path_factory):
    return recordings.azure_kinect(tmp_path_factory.mktemp("kinect") / "a.mkv")


def test_an_azure_kinect_recording_is_aligned_through_both_lenses(kinect):
    capture = open_capture(kinect)
    assert len(capture) == 3 and not capture.faults and "left out 1 frame" in capture.notes[0]
    frame = capture[0]
    np.testing.assert_allclose(frame.camera.matrix, recordings.KINECT_COLOR.matrix, atol=1e-3)
    np.testing.assert_allclose(frame.camera.distortion, recordings.KINECT_COLOR.distortion, atol=1e-6)
    assert np.abs(frame.color.astype(int) - view(camera=recordings.KINECT_COLOR).color).mean() < 3
    assert_aligned(frame, seen=0.65)  # The depth camera's view is the narrower.
    assert np.median((capture[2].depth - frame.depth)[frame.depth > 0]) == pytest.approx(0.002, abs=2e-4)


def test_a_cut_azure_kinect_recording_gives_its_whole_frames_and_says_so(tmp_path, kinect):
    capture = open_capture(put(tmp_path / "cut.mkv", kinect.read_bytes()[:-100_000]))
    assert len(capture) == 2 and "cut short" in capture.faults[0]
    np.testing.assert_array_equal(capture[1].depth, open_capture(kinect)[1].depth)


def test_a_damaged_azure_kinect_recording_ends_in_a_clear_error_or_in_frames(tmp_path, kinect):
    whole = kinect.read_bytes()
    head = whole.index(b"CalibrationInformation") + 1200  # The tracks and the calibration.

    def is_read(content):
        capture = open_capture(put(tmp_path / "a.mkv", content + whole[head:]), options=ReadOptions(checks=False))
        assert np.isfinite(capture[0].depth).all()
        return True

    assert_some_read_and_some_refused(is_read, damaged_binary(whole[:head], ROUNDS // 2))


def test_an_azure_kinect_recording_survives_remuxing(tmp_path, kinect):
    whole = kinect.read_bytes()
    assert b"b16g" in whole
    untagged = open_capture(put(tmp_path / "a.mkv", whole.replace(b"b16g", bytes(4))))
    np.testing.assert_array_equal(untagged[0].depth, open_capture(kinect)[0].depth)


def test_an_azure_kinects_calibration_serves_exported_images_too(tmp_path):
    put(tmp_path / "calibration.json", recordings.kinect_calibration())
    put(tmp_path / "color" / "0.png", view(camera=recordings.KINECT_COLOR).color)
    put(tmp_path / "depth" / "0.png", depth_in(1000, view(recordings.KINECT_STEP, recordings.KINECT_DEPTH).depth))
    assert_aligned(open_capture(tmp_path)[0], seen=0.65)


def test_a_recording_without_depth_is_refused_alone_and_passed_over_beside_captures(tmp_path):
    recordings.grey_video(tmp_path / "demo.mkv", range(3))
    with Bag(tmp_path / "imu.bag") as bag:
        bag.number("/temperature", 20.0)
    for name, message in (("demo.mkv", "no track named DEPTH"), ("imu.bag", "no depth images")):
        with pytest.raises(InputError, match=message):
            open_capture(tmp_path / name)
    layouts.frame_folder(tmp_path / "scan")
    capture = open_capture(tmp_path)
    assert not capture.faults and capture.notes == ["not used: demo.mkv, imu.bag: has no depth"]


def _stray(root, ticks, count=30):
    layouts.stray_scanner(root, [COLOR] * count)
    recordings.grey_video(root / "rgb.mp4", ticks)
    return root


def test_a_picture_that_the_edit_list_hides_still_counts(tmp_path):
    capture = open_capture(_stray(tmp_path, range(-1, 29)))
    with av.open(str(tmp_path / "rgb.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == 29
    for number in (3, 2, 25, 0, 29, 17, 16):
        assert capture[number].color.mean() == pytest.approx(8 * number, abs=3)


def test_pictures_that_were_dropped_are_told_by_their_times(tmp_path):
    capture = open_capture(_stray(tmp_path, [0, 1, 2, 5, 6, 7], count=8))
    assert {int(frame.stem): round(frame.color.mean() / 8) for frame in capture} == {n: n for n in (0, 1, 2, 5, 6, 7)}
    assert capture.notes[0] == "left out 2 frames without a picture"


def test_a_video_whose_times_do_not_explain_its_length_is_refused(tmp_path):
    with pytest.raises(InputError, match="6 pictures for 8 frames"):
        open_capture(_stray(tmp_path, range(6), count=8), options=ReadOptions(frames=":2"))
    (tmp_path / "rgb.mp4").unlink()  # As the message advises.
    capture = open_capture(tmp_path)
    assert len(capture) == 8 and capture[7].color is None and capture.is_posed
