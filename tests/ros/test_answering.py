from dataclasses import replace

import numpy as np
import pytest

import sphere_normals as sn
from benchmarks.ros_messages import TYPES, camera_info, header, image, through_the_wire
from sphere_normals.ros.answering import Outputs, answer
from sphere_normals.ros.config import NodeConfig
from sphere_normals.ros.inbox import Inputs
from tests.probe import corner

COLOR, DEPTH, K, NORMALS = corner()
MILLIMETRES = np.uint16(1000 * DEPTH)
FRAME = Inputs(image(COLOR, "rgb8", seconds=7.24), image(MILLIMETRES, "16UC1"), camera_info(K, 160, 120))


def received(predictor, config=NodeConfig(), **changes):
    return Outputs._make(map(through_the_wire, answer(predictor, FRAME._replace(**changes), TYPES, config)))


def pixels(message):
    assert not message.is_bigendian and message.step * message.height == len(message.data)
    channels = int(message.encoding.removeprefix("32FC"))
    return np.frombuffer(message.data.tobytes(), "<f4").reshape(message.height, message.width, channels).squeeze()


def field(cloud, *names):
    """As a reader finds it, by the offsets that the message states."""
    offsets = {one.name: one.offset for one in cloud.fields if one.datatype == one.FLOAT32}
    shape, strides = (cloud.height, cloud.width), (cloud.row_step, cloud.point_step)
    return np.dstack([np.ndarray(shape, "<f4", cloud.data.tobytes(), offsets[name], strides) for name in names])


def test_the_messages_hold_the_calls_result_under_the_depths_header(predictor):
    outputs, result = received(predictor), predictor(COLOR, MILLIMETRES, K)
    assert all(message.header == FRAME.depth.header for message in outputs)
    for name in ("normals", "depth", "expected_error_deg", "expected_depth_error"):
        np.testing.assert_array_equal(pixels(getattr(outputs, name)), getattr(result, name))
    np.testing.assert_array_equal(field(outputs.points, "x", "y", "z"), sn.points_of(result, K))
    np.testing.assert_array_equal(field(outputs.points, "normal_x", "normal_y", "normal_z"), result.normals)
    np.testing.assert_array_equal(field(outputs.points, "rgb").view("<u4") >> [16, 8, 0] & 255, COLOR)


LARGE_K = corner(320, 240).matrix
SHIFT = np.array([[0, 0, 30], [0, 0, 12], [0, 0, 0]])
FISHEYE = camera_info(K, 160, 120, distortion_model="equidistant", d=np.full(4, 0.1), k=np.float64(LARGE_K).ravel())
FORMS = {
    "bgra8 with spare bytes": {"color": image(np.dstack([COLOR[..., ::-1], COLOR[..., 0]]), "bgra8", 3)},
    "big-endian depth": {"depth": image(MILLIMETRES.astype(">u2"), "16UC1", 1)},
    "float depth": {"depth": image(np.float32(MILLIMETRES) / 1000, "32FC1")},
    "a stated unit": {"depth": image(np.float32(MILLIMETRES), "32FC1"), "config": NodeConfig(units_per_metre=1000)},
    "another frame's name": {
        "depth": replace(FRAME.depth, header=header(frame="ir")),
        "config": NodeConfig(aligned=True),
    },
    "binning": {"camera_info": camera_info(LARGE_K, 320, 240, binning_x=2, binning_y=2)},
    "a region": {"camera_info": camera_info(K + SHIFT, 400, 200, roi=(30, 12, 120, 160, False))},
    "rectified": {"camera_info": FISHEYE, "config": NodeConfig(lens="rectified")},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_the_messages_gives_the_same_points(predictor, form):
    found, expected = received(predictor, **form).points, received(predictor).points
    np.testing.assert_allclose(field(found, "x", "y", "z"), field(expected, "x", "y", "z"), atol=2e-4)
    np.testing.assert_array_equal(field(found, "rgb").view("<u4"), field(expected, "rgb").view("<u4"))


def test_raw_images_are_seen_through_their_lens(predictor):
    lens = np.array([-0.25, 0.05, 0.003, 0, 0])
    outputs = received(predictor, camera_info=camera_info(K, 160, 120, d=lens))
    expected = predictor(COLOR, MILLIMETRES, sn.Camera(K, 160, 120, lens))
    np.testing.assert_array_equal(pixels(outputs.normals), expected.normals)


def test_too_near_and_too_far_stay_so_and_make_no_point(predictor):
    depth = DEPTH.copy()
    depth[10:20, 100:110], depth[30:40, 100:110], depth[50:60, 100:110] = -np.inf, np.inf, np.nan
    outputs, is_marked = received(predictor, depth=image(depth, "32FC1")), np.isinf(depth)
    np.testing.assert_array_equal(pixels(outputs.depth)[is_marked], depth[is_marked])
    assert np.isfinite(pixels(outputs.depth)[~is_marked]).all()
    assert np.isnan(field(outputs.points, "x", "y", "z")[is_marked]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"color": replace(FRAME.color, data=FRAME.color.data[:-5])}, "colour: .* bytes"),
        ({"color": replace(FRAME.color, step=120, height=480)}, "colour: .* bytes"),
        ({"color": replace(FRAME.color, encoding="nv21")}, "nv21"),
        ({"color": replace(FRAME.color, width=0)}, "outside the limit"),
        ({"color": image(COLOR[:, :159, :2], "yuv422")}, "colour: "),
        ({"color": FRAME.depth, "depth": FRAME.color}, "swapped"),
        ({"depth": image(1000 * DEPTH, "32FC1")}, "units_per_metre"),
        ({"depth": image(MILLIMETRES, "16UC1", frame="depth_optical")}, "aligned"),
        ({"depth": image(MILLIMETRES[:90], "16UC1")}, "not the same view"),
        ({"camera_info": camera_info(0 * K, 160, 120)}, "not calibrated"),
        ({"camera_info": camera_info(np.nan * K, 160, 120)}, "finite"),
        ({"camera_info": camera_info(K, 0, 0)}, "outside the limit"),
        ({"camera_info": camera_info(K, 1280, 720)}, "not the same view"),
        ({"camera_info": FISHEYE}, "equidistant"),
    ],
)
def test_a_bad_message_raises_the_one_error_that_the_node_survives(predictor, changes, message):
    with pytest.raises(sn.InputError, match=message):
        received(predictor, **changes)
