"""Weights files: safetensors that carry their format version, their network's config and their origin."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from sphere_normals.errors import InputError
from sphere_normals.inference.migrations import migrated
from sphere_normals.io.files import reading, write_whole
from sphere_normals.io.remote import fetch
from sphere_normals.models.config import AnyNetworkConfig, network_config
from sphere_normals.models.initial import initial_params

FORMAT_VERSION = 3
BUNDLED = {name: Path(__file__).with_name(f"{name}.safetensors") for name in ("fast", "sharp")}
BUNDLED["bundled"] = BUNDLED["fast"]
_HEADER = "sphere-normals"


@dataclass(frozen=True)
class Leg:
    """One stretch of training."""

    data: str
    examples: int
    settings: dict[str, Any]


@dataclass(frozen=True)
class Weights:
    params: Any
    config: AnyNetworkConfig
    legs: tuple[Leg, ...] = ()
    name: str = ""  # Of the file that they came from.

    @property
    def examples(self) -> int:
        return sum(leg.examples for leg in self.legs)


def save_weights(path: Path, weights: Weights) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "config": asdict(weights.config),
        "legs": list(map(asdict, weights.legs)),
    }
    arrays = {name: np.ascontiguousarray(value) for name, value in flatten_dict(weights.params, sep="/").items()}
    write_whole(path, safetensors.numpy.save(arrays, {_HEADER: json.dumps(header)}))


def _weights_file(source: str) -> Path:
    path = fetch(Path(source))
    is_run = (path / "run.json").is_file()
    if source not in BUNDLED:
        return path / "weights.safetensors" if is_run else path
    if is_run or path.is_file():
        raise InputError(
            f"{source}: names bundled weights and {path.resolve()} too; give that whole path, or rename it"
        )
    return BUNDLED[source]


def load_weights(source: str | os.PathLike[str]) -> Weights:
    """Opens bundled weights by their name, a file, or a run's file.

    A file must hold exactly the finite parameters that its config calls for.
    """
    path = _weights_file(os.fspath(source))
    with reading(path, "weights", safetensors.SafetensorError, KeyError, TypeError):
        with safetensors.safe_open(path, "numpy") as file:
            metadata, arrays = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _HEADER not in metadata:
            raise InputError(f"{path}: not a sphere-normals weights file")
        header = json.loads(metadata[_HEADER])
        if header["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{path}: weights of format {header['format_version']} need a newer sphere-normals")
        config = network_config(header["config"])
        legs = tuple(Leg(**leg) for leg in header["legs"])
        if header["format_version"] == 1:
            arrays = migrated(arrays, config)

    if path not in BUNDLED.values():  # Tracing the network takes half a second, and a test has checked those files.
        _check_parameters(path, arrays, config)
    return Weights(unflatten_dict(arrays, sep="/"), config, legs, path.name)


def _check_parameters(path: Path, arrays: dict[str, np.ndarray], config: AnyNetworkConfig) -> None:
    wanted = flatten_dict(jax.eval_shape(lambda: initial_params(jax.random.key(0), config)), sep="/")
    for name in sorted(wanted.keys() | arrays.keys()):
        expected, found = (f"{x[name].dtype}{list(x[name].shape)}" if name in x else "absent" for x in (wanted, arrays))
        if expected != found:
            raise InputError(f"{path}: parameter {name} is {found}, but should be {expected}")
        if not np.isfinite(arrays[name]).all():
            raise InputError(f"{path}: parameter {name} is not finite")
