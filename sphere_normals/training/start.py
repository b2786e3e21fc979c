"""The weights that a run starts from: fresh ones, an earlier run's, or ImageNet's."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError, safe_open

from sphere_normals.errors import InputError, one_line
from sphere_normals.inference.weights import Leg, Weights, load_weights
from sphere_normals.io.files import reading
from sphere_normals.models.config import ColorNetworkConfig, NetworkConfig
from sphere_normals.models.initial import initial_params
from sphere_normals.models.layers import Params
from sphere_normals.training.config import TrainConfig

_OPTIONAL_PARTS = ("depth_error", "semantic_widths", "overview_width", "cgsa", "working_pixels")
_VGG_LAYERS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # PyTorch's numbers, stage by stage.
_NAMES = {"params/fc6": "pre_logits.fc1", "params/fc7": "pre_logits.fc2"} | {
    f"params/trunk/stage{stage}/conv{index}": f"features.{number}"
    for stage, numbers in enumerate(_VGG_LAYERS)
    for index, number in enumerate(numbers)
}


def _imagenet_file(source: str) -> Path:
    if Path(source).exists():
        return Path(source, "model.safetensors") if Path(source).is_dir() else Path(source)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "model.safetensors"))
    except (OSError, ValueError) as fault:
        raise InputError(f"{source}: no such folder, and no download: {one_line(fault)}") from fault


def with_imagenet(params: Params, source: str) -> Params:
    """`params` with the layers that VGG-16 has too taken from timm's `model.safetensors`."""
    flat = flatten_dict(params, sep="/")
    path = _imagenet_file(source)
    with reading(path, "timm's VGG-16", SafetensorError), safe_open(path, "numpy") as file:
        for ours, theirs in _NAMES.items():
            if (wanted := flat.get(f"{ours}/kernel")) is not None:
                kernel = file.get_tensor(f"{theirs}.weight").transpose(2, 3, 1, 0)
                if kernel.size != wanted.size:
                    raise InputError(
                        f"{source}: {theirs} does not fit {ours}; ImageNet weights need a full-size preset"
                    )
                flat[f"{ours}/kernel"] = np.ascontiguousarray(kernel, np.float32).reshape(wanted.shape)
                flat[f"{ours}/bias"] = file.get_tensor(f"{theirs}.bias").astype(np.float32)
    return unflatten_dict(flat, sep="/")


def _grown(weights: Weights, config: TrainConfig) -> Weights:
    """The run's network with the parameters of `weights`. Parts that those lack are new, and change nothing yet."""
    network = config.network
    if isinstance(network, NetworkConfig) and isinstance(weights.config, NetworkConfig):
        optional = {name: getattr(network, name) for name in _OPTIONAL_PARTS}
        if replace(weights.config, **optional) == network:
            fresh = flatten_dict(initial_params(jax.random.key(config.seed), network))
            stored = flatten_dict(weights.params)
            if all(stored[path].shape == fresh[path].shape for path in stored.keys() & fresh.keys()):
                params = unflatten_dict({path: stored.get(path, value) for path, value in fresh.items()})
                return replace(weights, params=params, config=network)
    raise InputError(f"{config.start_from}: these weights are for another network, {weights.config}")


def starting_weights(config: TrainConfig) -> Weights:
    if config.start_from:
        weights = load_weights(config.start_from)
        return weights if weights.config == config.network else _grown(weights, config)
    params = initial_params(jax.random.key(config.seed), config.network)
    if not config.imagenet:
        return Weights(params, config.network)
    if not isinstance(config.network, ColorNetworkConfig):
        raise InputError("ImageNet weights are for the colour-only networks")
    origin = Leg("ImageNet, through published VGG-16 weights, whose terms apply.", 0, {})
    return Weights(with_imagenet(params, config.imagenet), config.network, (origin,))
