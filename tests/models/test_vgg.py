from pathlib import Path

import cv2
import jax
import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

import sphere_normals as sn
from sphere_normals.cli.main import main
from sphere_normals.inference.weights import save_weights
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.models.initial import initial_params
from sphere_normals.models.vgg import Trunk, max_pool, unpool
from sphere_normals.training import start
from sphere_normals.training.presets import PRESETS
from tests.layouts import COLOR, put
from tests.networks import random_weights


def torch_vgg():
    layers, before = [], 3
    for width, count in zip((64, 128, 256, 512, 512), (2, 2, 3, 3, 3), strict=True):
        for _ in range(count):
            layers += [nn.Conv2d(before, before := width, 3, padding=1), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    return nn.ModuleDict({"features": nn.Sequential(*layers[:-1])})


def test_features_from_converted_imagenet_weights_are_pytorchs():
    try:
        path = start._imagenet_file("timm/vgg16.tv_in1k")
    except sn.InputError as fault:
        pytest.skip(str(fault))
    theirs, color = torch_vgg(), np.random.default_rng(0).random((1, 32, 48, 3), np.float32)
    with safetensors.safe_open(path, "pt") as file:
        theirs.load_state_dict({name: file.get_tensor(name) for name in theirs.state_dict()})
    normalised = (torch.tensor(color) - torch.tensor((0.485, 0.456, 0.406))) / torch.tensor((0.229, 0.224, 0.225))
    expected = theirs["features"](normalised.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).detach().numpy()

    params = start.with_imagenet(random_weights("hed").params, str(path.parent))["params"]["trunk"]
    ours = jax.jit(Trunk(ColorNetworkConfig()).apply)({"params": params}, color).features[-1]
    assert np.linalg.norm(ours - expected) < 1e-4 * np.linalg.norm(expected)
    with pytest.raises(sn.InputError, match="full-size preset"):
        start.with_imagenet(random_weights("hed-small").params, str(path))


def test_pooling_and_unpooling_are_pytorchs():
    x = np.random.default_rng(0).integers(0, 4, (2, 6, 8, 3)).astype(np.float32)  # With ties.
    pooled, indices = nn.functional.max_pool2d(torch.tensor(x).permute(0, 3, 1, 2), 2, return_indices=True)
    np.testing.assert_array_equal(max_pool(x)[0], pooled.permute(0, 2, 3, 1))
    np.testing.assert_array_equal(
        unpool(*max_pool(x)), nn.functional.max_unpool2d(pooled, indices, 2).permute(0, 2, 3, 1)
    )


@pytest.mark.parametrize(
    ("preset", "millions"), [("paper", 18), ("unet", 26.5), ("segmentation", 134.4), ("hed", 14.7)]
)
def test_the_paper_presets_have_the_papers_sizes(preset, millions):
    shapes = jax.eval_shape(lambda: initial_params(jax.random.key(0), PRESETS[preset][1].network))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) / 1e6 == pytest.approx(millions, abs=0.1)


@pytest.mark.parametrize(
    ("preset", "output"),
    [("unet-small", "normals/a.npy"), ("segmentation-small", "labels/a.png"), ("hed-small", "boundaries/a.png")],
)
def test_predict_runs_each_network_on_a_picture(here, preset, output):
    gain = 2 if preset == "segmentation-small" else 1  # Else its biases give one class to every pixel.
    save_weights(Path("w.safetensors"), random_weights(preset, gain))
    put(Path("a.png"), COLOR)
    assert main(["predict", "a.png", "--weights", "w.safetensors", "--out", "out"]) == 0
    answer = np.load(f"out/{output}") if output.endswith("npy") else cv2.imread(f"out/{output}", cv2.IMREAD_UNCHANGED)
    expected = sn.ColorPredictor.load("w.safetensors")(COLOR)
    np.testing.assert_array_equal(answer, np.round(255 * expected) if preset == "hed-small" else expected)
    assert len(np.unique(answer)) > 1
    assert answer.shape[:2] == (120, 160) and Path("out/preview/a.png").exists()
    with pytest.raises(sn.InputError, match="ColorPredictor"):
        sn.Predictor.load("w.safetensors")
