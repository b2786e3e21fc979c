"""From what a user calls some weights to a predictor. Every command and option goes through here."""

import os
from pathlib import Path

from sphere_normals.errors import InputError
from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import Predictor
from sphere_normals.inference.weights import BUNDLED, load_weights
from sphere_normals.models.config import ColorNetworkConfig


def load_predictor(
    name: str | os.PathLike[str] | None, backbone: str | os.PathLike[str] | None = None
) -> Predictor | ColorPredictor:
    """For a weights file or a run folder, which may be gs://; or for fast, which is the default, or sharp."""
    if name is None:
        return Predictor.load()
    weights = load_weights(name)
    return ColorPredictor(weights) if isinstance(weights.config, ColorNetworkConfig) else Predictor(weights, backbone)


def names_weights(name: str) -> bool:
    """For an option that also takes a folder of something else. Whatever is no such folder goes to `load_predictor`."""
    path = Path(name)
    is_other_folder = path.is_dir() and not (path / "run.json").is_file()
    if is_other_folder and name in BUNDLED:
        raise InputError(f"{name}: names bundled weights and a folder too; write ./{name} for the folder, or rename it")
    return not is_other_folder
