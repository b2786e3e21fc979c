"""DINOv2-small's published parameters, from the Hugging Face hub or a folder. They are never bundled."""

import functools
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading
from sphere_normals.models.config import AnyNetworkConfig, NetworkConfig
from sphere_normals.models.dinov2 import LAYERS, TRAINED_SIDE, WIDTH

HUB_NAME = "facebook/dinov2-small"
_FILE = "model.safetensors"
_DENSE_LAYERS = {  # Our names and theirs, within a block.
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "out": "attention.output.dense",
    "fc1": "mlp.fc1",
    "fc2": "mlp.fc2",
}


def _download() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(kept := try_to_load_from_cache(HUB_NAME, _FILE), str):  # A robot need not ask the hub at each start.
        return Path(kept)
    logging.getLogger(__name__).info("downloading %s (88 MB), once", HUB_NAME)
    try:
        return Path(hf_hub_download(HUB_NAME, _FILE))
    except OSError as fault:
        raise InputError(
            f"sharp needs {HUB_NAME} (88 MB), which could not be downloaded ({' '.join(str(fault).split())}); "
            f"when offline, name a folder with its {_FILE} as the backbone"
        ) from fault


@functools.lru_cache(maxsize=1)
def _read(path: Path) -> dict[str, Any]:
    """From the names and axes of the transformers library to those of `DINOv2`."""
    with reading(path, HUB_NAME, SafetensorError), safe_open(path, "numpy") as file:

        def tensor(name: str) -> np.ndarray:
            return file.get_tensor(name).astype(np.float32)

        def dense(name: str) -> dict[str, np.ndarray]:
            kernel = np.moveaxis(tensor(f"{name}.weight"), (0, 1), (-1, -2))
            return {
                "kernel": np.ascontiguousarray(kernel.reshape(-1, kernel.shape[-1])),
                "bias": tensor(f"{name}.bias"),
            }

        def norm(name: str) -> dict[str, np.ndarray]:
            return {"scale": tensor(f"{name}.weight"), "bias": tensor(f"{name}.bias")}

        def block(name: str) -> dict[str, Any]:
            layers: dict[str, Any] = {ours: dense(f"{name}.{theirs}") for ours, theirs in _DENSE_LAYERS.items()}
            layers |= {f"norm{which}": norm(f"{name}.norm{which}") for which in (1, 2)}
            return layers | {f"gain{which}": tensor(f"{name}.layer_scale{which}.lambda1") for which in (1, 2)}

        positions = tensor("embeddings.position_embeddings")[0]
        if positions.shape != (1 + TRAINED_SIDE**2, WIDTH):
            raise InputError(f"{path}: another model than {HUB_NAME}")
        return {f"block{layer + 1}": block(f"encoder.layer.{layer}") for layer in range(LAYERS)} | {
            "summary": tensor("embeddings.cls_token")[0, 0] + positions[0],
            "positions": positions[1:].reshape(TRAINED_SIDE, TRAINED_SIDE, WIDTH),
            "patches": dense("embeddings.patch_embeddings.projection"),
            "norm": norm("layernorm"),
        }


def backbone_file(folder: str | os.PathLike[str] | None = None) -> Path:
    if folder is None:
        return _download()
    return Path(folder, _FILE) if Path(folder).is_dir() else Path(folder)


def frozen_variables(config: AnyNetworkConfig, folder: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """What a network needs beside its own parameters: the collection "backbone", or nothing."""
    if isinstance(config, NetworkConfig) and config.has_backbone:
        return {"backbone": _read(backbone_file(folder))}
    return {}
