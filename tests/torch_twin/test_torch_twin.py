import sys

import jax
import numpy as np
import pytest
import torch

from benchmarks.peers.algorithm1 import batched_algorithm1
from sphere_normals import Camera, InputError, losses
from sphere_normals.frames.example import Example
from sphere_normals.inference.backbone import backbone_file
from sphere_normals.torch_twin import command, from_torch, rgbd_losses, to_torch
from sphere_normals.torch_twin.check import cross_check
from tests.networks import random_weights
from tests.probe import corner


@pytest.fixture(scope="module")
def batch():
    random, (color, exact, matrix, normals) = np.random.default_rng(0), corner(64, 48)
    depth = (exact * random.normal(1, 0.004, (2, 48, 64))).astype(np.float32)
    depth[:, :8, 48:] *= 1.1  # As through glass.
    depth[0, 8:30, 20:44] = depth[1, 30:, :20] = 0
    color = (color + random.integers(0, 30, (2, 48, 64, 3))).astype(np.uint8)
    known = random.random((2, 48, 64)) < 0.9
    camera = Camera(np.stack([matrix, matrix + np.float32([[3, 0.5, 1], [0, 2, -1], [0, 0, 0]])]), 64, 48)
    return Example(color, depth, camera, exact * known, normals * known[..., None], None, None)


@pytest.fixture(scope="module")
def sharp():
    narrow = dict.fromkeys(("widths", "color_widths", "depth_widths"), (4, 8, 8, 8))
    return random_weights(
        "sharp", 0.5, semantic_widths=(4, 8, 12, 16), overview_width=12, blocks=(1, 1, 1, 1), **narrow
    )


def tensors(batch):
    """The twin's inputs."""
    return torch.tensor(batch.color) / 255, torch.tensor(batch.depth), torch.tensor(batch.camera.matrix)


def test_the_bundled_network_agrees_in_outputs_loss_and_gradients(predictor, batch):
    differences = cross_check(predictor.weights, batch)
    assert max(differences.values()) < 1e-4, differences


def test_sharp_agrees_also_on_a_frame_without_colour(sharp, batch):
    differences = cross_check(sharp, batch._replace(color=batch.color * np.uint8([1, 0])[:, None, None, None]))
    assert {"relative_depth_error", "color_normals"} < differences.keys()
    assert max(differences.values()) < 1e-4, differences


@pytest.mark.parametrize(
    "changes",
    [
        {"head": "fixed-angles"},
        {"head": "vector", "cgsa": False, "confidence": False, "fusion": False, "depth_error": False},
    ],
    ids=lambda changes: changes["head"],
)
def test_the_papers_forms_agree(batch, changes):
    differences = cross_check(random_weights("smoke", 0.5, refine=False, **changes), batch, "paper")
    assert max(differences.values()) < 1e-4, differences


def test_weights_come_back_from_the_twin(predictor):
    assert jax.tree.all(jax.tree.map(np.array_equal, from_torch(to_torch(predictor.weights)).params, predictor.params))


def test_the_backbone_is_neither_trained_nor_stored(sharp):
    twin = to_torch(sharp)
    assert len(list(twin.parameters())) == len(twin.state_dict()) == len(jax.tree.leaves(sharp.params))
    assert jax.tree.all(jax.tree.map(np.array_equal, from_torch(twin).params, sharp.params))


def test_the_backbone_follows_the_twin_to_another_precision(sharp, batch):
    twin = to_torch(sharp)
    single = twin(*tensors(batch)).color_normals
    double = twin.double()(*(tensor.double() for tensor in tensors(batch))).color_normals
    torch.testing.assert_close(double, single.double(), atol=1e-4, rtol=0)


def test_offline_a_folder_serves_as_the_backbone(sharp, batch, tmp_path, monkeypatch):
    expected = to_torch(sharp)(*tensors(batch))
    with pytest.raises(InputError, match=r"model\.safetensors"):
        to_torch(sharp, backbone=tmp_path)

    (tmp_path / "model.safetensors").symlink_to(backbone_file())
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    torch.testing.assert_close(to_torch(sharp, backbone=tmp_path)(*tensors(batch)), expected)


def test_only_a_backbone_needs_transformers(predictor, sharp, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    to_torch(predictor.weights)
    with pytest.raises(InputError, match=r"sphere-normals\[torch\]"):
        to_torch(sharp)


def test_the_shares_are_those_of_training(sharp, batch, monkeypatch):
    targets = torch.tensor(batch.depth), torch.tensor(batch.target_depth), torch.tensor(batch.target_normals)
    estimate = to_torch(sharp)(*tensors(batch))
    assert all(rgbd_losses(estimate, *targets).values())
    monkeypatch.setattr(losses, "SHARES", losses.Shares._make(0.0 for _ in losses.SHARES))
    assert [name for name, term in rgbd_losses(estimate, *targets).items() if term] == ["normal"]


def test_the_command_needs_no_labelled_frame(monkeypatch, capsys):
    def targets_known(weights, batch, *_):
        assert batch.color.shape == (1, 192, 256, 3)
        return {"normals": batch.target_normals.any(-1).mean(), "depth": (batch.target_depth > 0).mean()}

    monkeypatch.setattr(command, "cross_check", targets_known)  # At this size it would compile once more.
    assert command.main(["--weights", "fast"]) == 0
    assert [float(line.split()[1]) > 0.5 for line in capsys.readouterr().out.splitlines()] == [True, True]


def test_the_literal_algorithm_1_changes_nothing(predictor, batch):
    inputs = tensors(batch)
    quick, literal = to_torch(predictor.weights)(*inputs), to_torch(predictor.weights, batched_algorithm1)(*inputs)
    torch.testing.assert_close(quick.normals, literal.normals, atol=1e-4, rtol=0)
