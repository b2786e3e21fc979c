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


def assert_same(outputs, expected):
    found = sn.Prediction(*map(np.asarray, outputs))
    assert 0 < expected.doubtful_share == pytest.approx(found.doubtful_share)
    assert angle_deg(found.normals, expected.normals).mean() < 0.01
    np.testing.assert_array_equal(found.measured, expected.measured)
    for name in ("depth", "confidence", "expected_error_deg"):
        assert np.abs(getattr(found, name) - getattr(expected, name)).mean() < 1e-3 * getattr(expected, name).mean()


def test_onnx_runtime_gives_the_predictors_result(predictor):
    assert main(["export", "--out", "model.onnx", "--size", "160", "120"]) == 0
    inputs = {"color": COLOR, "depth": NOISY, "intrinsics": K}
    assert_same(onnxruntime.InferenceSession("model.onnx").run(None, inputs), predictor(*inputs.values()))
    assert main(["export", "--out", "model.onnx"]) == main(["export", "--out", "model.pt"]) == 1


def test_onnx_takes_larger_colour(predictor):
    large = corner(604, 453)
    sn.export(predictor, "model.onnx", (604, 453), depth_size=(160, 120))
    inputs = {"color": large.color, "depth": NOISY, "intrinsics": large.matrix}
    assert_same(onnxruntime.InferenceSession("model.onnx").run(None, inputs), predictor(*inputs.values()))


def test_stablehlo_gives_the_predictors_result(predictor, here):
    assert main(["export", "--out", "model.stablehlo", "--size", "160", "120"]) == 0
    exported = jax.export.deserialize(bytearray((here / "model.stablehlo").read_bytes()))
    assert_same(exported.call(COLOR, NOISY, K), predictor(COLOR, NOISY, K))


@pytest.mark.parametrize("preset", ["unet-small", "segmentation-small", "hed-small"])
def test_the_colour_networks_export_too(preset):
    network, color = (
        sn.ColorPredictor(random_weights(preset)),
        np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8),
    )
    sn.export(network, "model.onnx", (160, 120))
    (answer,) = onnxruntime.InferenceSession("model.onnx").run(None, {"color": color})
    assert np.isclose(answer, network(color), atol=1e-3).mean() > 0.99
