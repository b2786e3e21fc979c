"""From what a user calls some weights to a predictor. Every command and option goes through here."""

import os
from pathlib import Path

from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import Predictor
from sphere_normals.inference.weights import load_weights
from sphere_normals.models.config import ColorNetworkConfig


def load_predictor(name: str | os.PathLike[str] | None) -> Predictor | ColorPredictor:
    """For a weights file or a run folder, which may be gs://; or the word bundled, which is the default."""
    if name in (None, "bundled", Path("bundled")):
        return Predictor.load()
    weights = load_weights(Path(str(name)))
    return ColorPredictor(weights) if isinstance(weights.config, ColorNetworkConfig) else Predictor(weights)


def names_weights(name: str) -> bool:
    """For an option that also takes a folder of something else. Whatever is no such folder goes to `load_predictor`."""
    path = Path(name)
    return name == "bundled" or not path.is_dir() or (path / "run.json").is_file()
