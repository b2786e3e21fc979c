"""Dense surface normals, completed depth and expected error from one RGB-D frame."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sphere_normals.captures.opening import open_capture as open_capture
    from sphere_normals.captures.options import ReadOptions as ReadOptions
    from sphere_normals.errors import InputError as InputError
    from sphere_normals.exporting import export as export
    from sphere_normals.frames.prediction import Prediction as Prediction
    from sphere_normals.geometry.camera import Camera as Camera
    from sphere_normals.inference.aligning import align_depth as align_depth
    from sphere_normals.inference.color_predictor import ColorPredictor as ColorPredictor
    from sphere_normals.inference.predictor import Predictor as Predictor
    from sphere_normals.io.conventions import encode_normals as encode_normals
    from sphere_normals.io.conventions import to_convention as to_convention
    from sphere_normals.jobs.config import ReconstructOptions as ReconstructOptions
    from sphere_normals.jobs.predict import predict_capture as predict_capture
    from sphere_normals.jobs.reconstruct import reconstruct as reconstruct
    from sphere_normals.outputs.config import WriteOptions as WriteOptions
    from sphere_normals.outputs.surfaces import points_of as points_of
    from sphere_normals.outputs.surfaces import surface_of as surface_of
    from sphere_normals.outputs.surfaces import to_open3d as to_open3d
    from sphere_normals.outputs.surfaces import write_glb as write_glb
    from sphere_normals.outputs.surfaces import write_ply as write_ply

_MODULES = {
    "captures.opening": ("open_capture",),
    "captures.options": ("ReadOptions",),
    "errors": ("InputError",),
    "exporting": ("export",),
    "frames.prediction": ("Prediction",),
    "geometry.camera": ("Camera",),
    "inference.aligning": ("align_depth",),
    "inference.color_predictor": ("ColorPredictor",),
    "inference.predictor": ("Predictor",),
    "io.conventions": ("encode_normals", "to_convention"),
    "jobs.config": ("ReconstructOptions",),
    "jobs.predict": ("predict_capture",),
    "jobs.reconstruct": ("reconstruct",),
    "outputs.config": ("WriteOptions",),
    "outputs.surfaces": ("points_of", "surface_of", "to_open3d", "write_glb", "write_ply"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `sphere-normals --help` does not wait for JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
