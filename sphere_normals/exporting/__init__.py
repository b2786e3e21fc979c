"""The whole prediction, pre- and post-processing included, as one file for other runtimes."""

import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from sphere_normals.errors import InputError, needing
from sphere_normals.geometry import sizes
from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import Predictor
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import write_whole

type Size = tuple[int, int]  # Width and height.


def export(
    predictor: Predictor | ColorPredictor,
    path: str | os.PathLike[str],
    size: Size = (640, 480),
    depth_size: Size | None = None,
    color: bool = True,
) -> None:
    """Writes ONNX or serialised StableHLO, by the suffix `.onnx` or `.stablehlo`, for frames of one size.

    The inputs are `color` (uint8), `depth` (float32 metres) and `intrinsics` (K, float32); the outputs are the fields
    of `Prediction`, in order. A colour-only network takes `color` alone. The file holds every parameter, also those of
    a backbone.
    """
    path = Path(path)
    if path.suffix not in (".onnx", ".stablehlo"):
        raise InputError(f"{path}: the name must end in .onnx or .stablehlo")
    for width, height in (size, depth_size or size):
        check_size("the size", sizes.Size(width, height))
    inputs = (
        {"color": jax.ShapeDtypeStruct((*size[::-1], 3), np.uint8)}
        if color or isinstance(predictor, ColorPredictor)
        else {}
    )
    if isinstance(predictor, Predictor):
        inputs["depth"] = jax.ShapeDtypeStruct((depth_size or size)[::-1], np.float32)
        inputs["intrinsics"] = jax.ShapeDtypeStruct((3, 3), np.float32)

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
            content = jax.export.export(jax.jit(function), platforms=("cpu", "cuda", "tpu"))(
                *inputs.values()
            ).serialize()
    write_whole(path, content)
