"""Parameters between Flax and the twin, either way."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict, unflatten_dict

from sphere_normals.errors import InputError
from sphere_normals.inference.weights import Weights
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.initial import initial_params
from sphere_normals.torch_twin.backbone import Folder
from sphere_normals.torch_twin.layers import cgsa
from sphere_normals.torch_twin.network import Attention, RGBDNetwork


def _torch_name(path: tuple[str, ...]) -> str:
    return ".".join((*path[1:-1], "weight" if path[-1] in ("kernel", "scale") else path[-1]))


def to_torch(weights: Weights, attention: Attention = cgsa, backbone: Folder = None) -> RGBDNetwork:
    """`backbone` is a folder with DINOv2-small's `model.safetensors`, as for `Predictor`."""
    if not isinstance(weights.config, NetworkConfig):
        raise InputError("only the RGB-D network has a twin")
    twin = RGBDNetwork(weights.config, attention, backbone)
    shapes, state = {name: tensor.shape for name, tensor in twin.state_dict().items()}, {}
    for path, value in flatten_dict(weights.params).items():
        name, array = _torch_name(path), np.asarray(value)
        state[name] = torch.tensor(
            array.transpose(3, 2, 0, 1) if array.ndim == 4 else array.reshape(shapes[name][::-1]).T
        )
    twin.load_state_dict(state)
    return twin.to(memory_format=torch.channels_last)


def as_flax(tensors: Mapping[str, torch.Tensor], config: NetworkConfig) -> Any:
    """Tensors under the twin's parameter names, gradients for instance, as a Flax tree."""
    tree = {}
    for path, like in flatten_dict(jax.eval_shape(lambda: initial_params(jax.random.key(0), config))).items():
        array = tensors[_torch_name(path)].detach().cpu().float().numpy()
        tree[path] = np.array(
            array.transpose(2, 3, 1, 0) if array.ndim == 4 else array.T.reshape(like.shape), order="C"
        )
    return unflatten_dict(tree)


def from_torch(twin: RGBDNetwork) -> Weights:
    """For `Predictor`, and for `save_weights`."""
    return Weights(as_flax(twin.state_dict(), twin.config), twin.config)
