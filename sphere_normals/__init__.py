"""Dense surface normals, completed depth and expected error from one RGB-D frame."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sphere_normals.errors import InputError
    from sphere_normals.geometry.camera import Camera
    from sphere_normals.predictor import Prediction, Predictor

__all__ = ["Camera", "InputError", "Prediction", "Predictor"]

_HOMES = {"Camera": "geometry.camera", "InputError": "errors", "Prediction": "predictor", "Predictor": "predictor"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `sphere-normals --help` does not wait for JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
