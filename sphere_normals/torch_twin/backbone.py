"""Frozen DINOv2-small as the transformers library has it, so that a cross-check tests our port too."""

import os

import safetensors.torch
import torch
from jaxtyping import Float
from torch import Tensor

from sphere_normals.errors import needing
from sphere_normals.inference.backbone import backbone_file, frozen_variables
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.dinov2 import HEADS, PATCH, TAPS, TRAINED_SIDE, WIDTH
from sphere_normals.models.layers import IMAGENET_DEVIATION, IMAGENET_MEAN
from sphere_normals.torch_twin.layers import Features

type BackboneFolder = str | os.PathLike[str] | None  # With the backbone's `model.safetensors`. None stands for the hub.


class Backbone:
    """Not a `Module`, so that it stays out of the twin's `parameters()` and `state_dict()`, and deaf to `train()`."""

    def __init__(self, config: NetworkConfig, folder: BackboneFolder) -> None:
        frozen_variables(config, folder)  # It refuses a wrong file, where transformers would fill gaps at random.
        with needing("torch"):  # The import takes seconds, which other weights are spared.
            from transformers import Dinov2Config, Dinov2Model

        small = Dinov2Config(hidden_size=WIDTH, num_attention_heads=HEADS, image_size=TRAINED_SIDE * PATCH)
        stored = safetensors.torch.load_file(backbone_file(folder))
        self.model: torch.nn.Module = Dinov2Model.from_pretrained(None, config=small, state_dict=stored)

    @torch.no_grad()
    def __call__(self, color: Float[Tensor, "b 14*rows 14*columns 3"]) -> list[Features]:
        """The normalised tokens after each layer of `TAPS`, on their grid. `color` is 0 to 1."""
        self.model.to(color)  # The twin's own `to` does not reach it.
        pixels = (color - color.new_tensor(IMAGENET_MEAN)) / color.new_tensor(IMAGENET_DEVIATION)
        states = self.model(pixels.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
        norm = self.model.get_submodule("layernorm")
        grid = [side // PATCH for side in color.shape[1:3]]
        return [norm(states[layer][:, 1:]).unflatten(1, grid) for layer in TAPS]
