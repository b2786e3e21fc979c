import jax
import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers

from sphere_normals import InputError
from sphere_normals.inference import backbone
from sphere_normals.models.dinov2 import TAPS, DINOv2
from sphere_normals.training.presets import PRESETS

SHARP = PRESETS["sharp"][1].network


def test_the_port_gives_the_originals_features():
    color = np.random.default_rng(0).random((1, 70, 126, 3), np.float32)
    ours = jax.jit(DINOv2().apply)({"params": backbone.frozen_variables(SHARP)["backbone"]}, color)

    original = transformers.Dinov2Model.from_pretrained(backbone.HUB_NAME)
    pixels = torch.tensor((color - np.float32([0.485, 0.456, 0.406])) / np.float32([0.229, 0.224, 0.225]))
    with torch.no_grad():
        states = original(pixels.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
        for layer, features in zip(TAPS, ours, strict=True):
            np.testing.assert_allclose(features.reshape(1, 45, -1), original.layernorm(states[layer])[:, 1:], atol=2e-3)


def test_a_folder_serves_as_well_as_the_hub(tmp_path):
    (tmp_path / "model.safetensors").symlink_to(backbone.backbone_file())
    assert jax.tree.all(
        jax.tree.map(np.array_equal, *(backbone.frozen_variables(SHARP, at) for at in (tmp_path, None)))
    )


def test_offline_the_error_says_so_and_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"could not be downloaded.*offline, name a folder"):
        backbone.frozen_variables(SHARP)


def test_an_empty_folder_and_another_model_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"model\.safetensors"):
        backbone.frozen_variables(SHARP, tmp_path)
    larger = {"embeddings.position_embeddings": np.zeros((1, 1370, 768), np.float32)}
    safetensors.numpy.save_file(larger, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="another model"):
        backbone.frozen_variables(SHARP, tmp_path)
