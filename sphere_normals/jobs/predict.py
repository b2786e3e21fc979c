"""Predicting for frames on disk."""

import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.io.files import write_json
from sphere_normals.io.frames import Frame, FrameFiles, read_frame
from sphere_normals.io.images import as_millimetres
from sphere_normals.io.outputs import claim_folder, write_array
from sphere_normals.io.pictures import preview
from sphere_normals.jobs.workers import each
from sphere_normals.predictor import Prediction, Predictor


class Output(NamedTuple):
    suffix: str
    meaning: str
    make: Callable[[Frame, Prediction], Any]


OUTPUTS = {
    "normals": Output(".npy", "float32 unit vectors, (H, W, 3)", lambda _, result: result.normals),
    "depth": Output(
        ".png", "uint16 millimetres; 0 if unknown", lambda _, result: as_millimetres(np.asarray(result.depth))
    ),
    "expected_error": Output(".npy", "float32 degrees", lambda _, result: result.expected_error_deg),
    "preview": Output(".png", "a picture", lambda frame, result: preview(frame.color, frame.depth, result)),
    "float_depth": Output(".npy", "float32 metres", lambda _, result: result.depth),
    "confidence": Output(".npy", "float32, 0 to 1", lambda _, result: result.confidence),
    "measured": Output(".png", "255 where the sensor had a value", lambda _, result: result.measured * np.uint8(255)),
}
DEFAULT_OUTPUTS = ("normals", "depth", "expected_error", "preview")


class Report(NamedTuple):
    frames: dict[str, dict[str, Any]]  # What `meta.json` says of each frame that was written.
    faults: list[str]  # One line for each that was not.


def _refuse_inputs(frames: Sequence[FrameFiles], paths: Sequence[Path]) -> None:
    """Files are compared by identity, which sees through links and case-blind file systems."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    inputs = {identity(path) for files in frames for path in files if path and path.exists()}
    for path in paths:
        if path.exists() and identity(path) in inputs:
            raise InputError(f"{path}: is an input, and would be overwritten; choose another --out")


def predict_files(
    predictor: Predictor,
    frames: Sequence[FrameFiles],
    out: Path,
    units_per_metre: float | None = None,
    outputs: Collection[str] = DEFAULT_OUTPUTS,
) -> Report:
    """Writes `out/OUTPUT/STEM` for each frame, and `out/meta.json`. A bad frame does not stop the others."""

    def path_of(name: str, files: FrameFiles) -> Path:
        return out / name / f"{files.stem}{OUTPUTS[name].suffix}"

    _refuse_inputs(frames, [path_of(name, files) for files in frames for name in outputs])
    meta = claim_folder(out, "predict", OUTPUTS)
    meta["outputs"] = meta.get("outputs", {}) | {name: OUTPUTS[name].meaning for name in outputs}
    weights, network = predictor.weights, threading.Lock()
    sources = sorted({leg.data for leg in weights.legs})
    meta["weights"] = {"file": weights.name, "examples": weights.examples, "trained_on": sources}

    def process(files: FrameFiles) -> dict[str, Any] | InputError:
        try:
            frame = read_frame(files, units_per_metre)
        except InputError as fault:
            return fault
        with network:
            result = predictor(frame.color, frame.depth, frame.camera)
            if not (out / "meta.json").exists():  # From here on the folder is ours, even if the run is killed.
                write_json(out / "meta.json", meta)
        for name in outputs:
            write_array(path_of(name, files), OUTPUTS[name].make(frame, result))
        return {
            "inputs": {role: path and str(path) for role, path in files._asdict().items()},
            "weights": f"{weights.name}, {weights.examples} examples",
            "size": [frame.camera.width, frame.camera.height],
            "intrinsics": np.asarray(frame.camera.matrix, float).round(4).tolist(),
            "units_per_metre": frame.units_per_metre,
            "median_depth": round(frame.median_depth, 4),
            "measured_share": round(float(result.measured.mean()), 4),
            "doubtful_share": round(float(result.doubtful_share), 4),
            "assumed": frame.assumed,
        }

    report = Report({}, [])
    try:
        for outcome, files in zip(each(process, frames, "predicting", threads=3), frames, strict=True):
            if isinstance(outcome, InputError):
                report.faults.append(str(outcome))
            else:
                report.frames[files.stem] = outcome
    finally:
        if report.frames:
            write_json(out / "meta.json", meta | {"frames": meta.get("frames", {}) | report.frames})
    return report
