"""Parameters between Flax and the twin, either way."""

from collections.abc import Mapping

import jax
import numpy as np
import torch
from flax.traverse_util import flatten_dict, unflatten_dict

from sphere_normals.errors import InputError
from sphere_normals.inference.weights import Weights
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.initial import initial_params
from sphere_normals.models.layers import Params
from sphere_normals.torch_twin.backbone import BackboneFolder
from sphere_normals.torch_twin.layers import cgsa
from sphere_normals.torch_twin.network import Attention, RGBDNetwork

_TORCH_FROM_FLAX = (3, 2, 0, 1)  # A convolution's axes: from (rows, columns, in, out) to (out, in, rows, columns).
_FLAX_FROM_TORCH = (2, 3, 1, 0)


def _torch_name(path: tuple[str, ...]) -> str:
    return ".".join((*path[1:-1], "weight" if path[-1] in ("kernel", "scale") else path[-1]))


def to_torch(weights: Weights, attention: Attention = cgsa, backbone: BackboneFolder = None) -> RGBDNetwork:
    """`backbone` is a folder with DINOv2-small's `model.safetensors`, as for `Predictor`."""
    if not isinstance(weights.config, NetworkConfig):
        raise InputError("only the RGB-D network has a twin")
    twin = RGBDNetwork(weights.config, attention, backbone)
    shapes = {name: tensor.shape for name, tensor in twin.state_dict().items()}
    state = {}
    for path, value in flatten_dict(weights.params).items():
        name = _torch_name(path)
        array = np.asarray(value)
        if array.ndim == 4:
            state[name] = torch.tensor(array.transpose(_TORCH_FROM_FLAX))
        else:  # PyTorch has outputs first, and keeps no axis for attention's heads.
            state[name] = torch.tensor(array.reshape(shapes[name][::-1]).T)
    twin.load_state_dict(state)
    return twin.to(memory_format=torch.channels_last)


def as_flax(tensors: Mapping[str, torch.Tensor], config: NetworkConfig) -> Params:
    """Tensors under the twin's parameter names, gradients for instance, as a Flax tree."""
    tree = {}
    for path, like in flatten_dict(jax.eval_shape(lambda: initial_params(jax.random.key(0), config))).items():
        array = tensors[_torch_name(path)].detach().cpu().float().numpy()
        array = array.transpose(_FLAX_FROM_TORCH) if array.ndim == 4 else array.T.reshape(like.shape)
        tree[path] = np.array(array, order="C")
    return unflatten_dict(tree)


def from_torch(twin: RGBDNetwork) -> Weights:
    """For `Predictor`, and for `save_weights`."""
    return Weights(as_flax(twin.state_dict(), twin.config), twin.config)
