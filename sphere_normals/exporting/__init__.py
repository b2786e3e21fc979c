"""The whole prediction, pre- and post-processing included, as one file for other runtimes."""

import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from sphere_normals.errors import InputError, needing
from sphere_normals.geometry.sizes import Size
from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import Predictor
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import write_whole


def _inputs(
    predictor: Predictor | ColorPredictor, size: Size, depth_size: Size, has_color: bool
) -> dict[str, jax.ShapeDtypeStruct]:
    """By their names, in the model's order."""
    check_size("the size", size)
    check_size("the size", depth_size)
    color = {"color": jax.ShapeDtypeStruct((*size.shape, 3), np.uint8)}
    if isinstance(predictor, ColorPredictor):
        return color
    depth = {
        "depth": jax.ShapeDtypeStruct(depth_size.shape, np.float32),
        "intrinsics": jax.ShapeDtypeStruct((3, 3), np.float32),
    }
    return color | depth if has_color else depth


def export(
    predictor: Predictor | ColorPredictor,
    path: str | os.PathLike[str],
    size: tuple[int, int] = (640, 480),
    depth_size: tuple[int, int] | None = None,
    color: bool = True,
) -> None:
    """Writes ONNX or serialised StableHLO, by the suffix `.onnx` or `.stablehlo`, for frames of one (width, height).

    The inputs are `color` (uint8), `depth` (float32 metres) and `intrinsics` (K, float32); the outputs are the fields
    of `Prediction`, in order. A colour-only network takes `color` alone. The file holds every parameter, also those of
    a backbone.
    """
    path = Path(path)
    if path.suffix not in (".onnx", ".stablehlo"):
        raise InputError(f"{path}: the name must end in .onnx or .stablehlo")
    inputs = _inputs(predictor, Size(*size), Size(*depth_size or size), color)
    params = jax.device_get(predictor.params)  # With any backbone's.

    def named(*arrays: Any) -> dict[str, jax.Array]:
        if isinstance(predictor, ColorPredictor):
            return {predictor.task: predictor.apply(params, *arrays)}
        return predictor.apply(params, arrays[0] if color else None, *arrays[-2:])._asdict()

    names: list[str] = []

    def function(*arrays: Any) -> tuple[jax.Array, ...]:
        outputs = named(*arrays)
        names[:] = outputs
        return tuple(outputs.values())

    with needing("export"):
        if path.suffix == ".onnx":
            from sphere_normals.exporting.onnx_graph import to_onnx

            traced = jax.make_jaxpr(function)(*inputs.values())
            content = to_onnx(traced, list(inputs), names).SerializeToString()
        else:
            lowering = jax.export.export(jax.jit(function), platforms=("cpu", "cuda", "tpu"))
            content = lowering(*inputs.values()).serialize()
    write_whole(path, content)
