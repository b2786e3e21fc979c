import jax
import numpy as np
import onnxruntime
import pytest

import sphere_normals as sn
from sphere_normals.cli.main import main
from tests.networks import random_weights
from tests.probe import angle_deg, corner

pytestmark = pytest.mark.usefixtures("here")
COLOR, DEPTH, K, NORMALS = corner()
NOISY = DEPTH * np.random.default_rng(0).normal(1, 0.004, DEPTH.shape).astype(np.float32)
NOISY[70:100, 30:70], NOISY[5, :9] = 0, np.nan
OUTPUTS = [
    "normals",
    "completed_depth",
    "confidence",
    "expected_error_deg",
    "measured",
    "doubtful_share",
    "expected_depth_error",
]


def assert_same(outputs, expected):
    found = sn.Prediction(*map(np.asarray, outputs))
    assert 0 < expected.doubtful_share == pytest.approx(found.doubtful_share)
    assert angle_deg(found.normals, expected.normals).mean() < 0.01
    np.testing.assert_array_equal(found.measured, expected.measured)
    names = ["depth", "confidence", "expected_error_deg"]
    if np.isnan(expected.expected_depth_error).all():  # The weights have no such estimate.
        assert np.isnan(found.expected_depth_error).all()
    else:
        names.append("expected_depth_error")
    for name in names:
        assert np.abs(getattr(found, name) - getattr(expected, name)).mean() < 1e-3 * getattr(expected, name).mean()


@pytest.fixture(scope="module")
def sharp():
    """Narrow, and with a working grid between the phone's depth and its colour."""
    narrow = dict.fromkeys(("widths", "color_widths", "depth_widths", "semantic_widths"), (8, 8, 8, 8))
    return sn.Predictor(
        random_weights("sharp", 0.5, overview_width=8, blocks=(1, 1, 1, 1), working_pixels=80 * 60, **narrow)
    )


def opened(path):
    """The model in its own runtime, as a function of named inputs."""
    if path.suffix == ".stablehlo":
        exported = jax.export.deserialize(bytearray(path.read_bytes()))
        return lambda **inputs: exported.call(*inputs.values())
    session = onnxruntime.InferenceSession(path)
    assert [output.name for output in session.get_outputs()] == OUTPUTS
    return lambda **inputs: session.run(None, inputs)


def test_onnx_runtime_gives_the_predictors_result(predictor, here):
    assert main(["export", "--out", "model.onnx", "--size", "160", "120"]) == 0
    inputs = {"color": COLOR, "depth": NOISY, "intrinsics": K}
    assert_same(opened(here / "model.onnx")(**inputs), predictor(*inputs.values()))
    assert main(["export", "--out", "model.onnx"]) == main(["export", "--out", "model.pt"]) == 1


def test_stablehlo_gives_the_predictors_result_without_colour(predictor, here):
    assert main(["export", "--out", "model.stablehlo", "--size", "160", "120", "--no-color"]) == 0
    assert_same(opened(here / "model.stablehlo")(depth=NOISY, intrinsics=K), predictor(None, NOISY, K))


@pytest.mark.parametrize("name", ["model.onnx", pytest.param("model.stablehlo", marks=pytest.mark.slow)])
def test_sharp_takes_its_backbone_along_and_a_phones_depth_or_none(sharp, here, name):
    color, _, matrix, _ = corner(604, 453)
    depth = NOISY[2::5, 2::5]
    sn.export(sharp, name, (604, 453), depth_size=(32, 24))
    model = opened(here / name)
    assert_same(model(color=color, depth=depth, intrinsics=matrix), sharp(color, depth, matrix))

    blank = np.zeros_like(depth)
    found = sn.Prediction(*model(color=color, depth=blank, intrinsics=matrix))
    assert angle_deg(found.normals, sharp(color, blank, matrix).normals).mean() < 0.01
    assert np.isposinf(found.expected_depth_error).all()


@pytest.mark.parametrize("preset", ["unet-small", "segmentation-small", "hed-small"])
def test_the_colour_networks_export_too(preset):
    network, color = (
        sn.ColorPredictor(random_weights(preset)),
        np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8),
    )
    sn.export(network, "model.onnx", (160, 120))
    (answer,) = onnxruntime.InferenceSession("model.onnx").run(None, {"color": color})
    assert np.isclose(answer, network(color), atol=1e-3).mean() > 0.99
