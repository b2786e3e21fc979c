"""Predicting for a capture on disk."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import FRAMES_IN_FLIGHT, Predictor
from sphere_normals.io.files import write_json, write_whole
from sphere_normals.jobs.plan import chosen_products, claim, flat_name, plan_files
from sphere_normals.jobs.workers import CORES, each
from sphere_normals.outputs import priors
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.folders import Journal, write_array
from sphere_normals.outputs.products import Done, Product

type Record = dict[str, Any]  # What `meta.json` says of a frame.


class Report(NamedTuple):
    frames: dict[str, Record]  # Those that were written.
    faults: list[str]  # One line for each that was not.
    notes: list[str]


def _signature(shot: Shot, settings: object) -> str:
    """Changes with whatever could change the frame's results."""
    stamps = [
        (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in shot.files if path.exists()
    ]
    facts = (shot.intrinsics, shot.rig, shot.units_per_metre, shot.world_from_camera)
    return hashlib.sha256(repr((stamps, facts, settings)).encode()).hexdigest()[:16]


def _record(shot: Shot, frame: Frame, result: Any) -> Record:
    def listed(array: Any, digits: int) -> list | None:
        return None if array is None else np.asarray(array, float).round(digits).tolist()

    intrinsics = shot.intrinsics.name if isinstance(shot.intrinsics, Calibration) else shot.intrinsics
    inputs = {"color": shot.color, "depth": shot.depth, "intrinsics": intrinsics}
    record = {
        "inputs": {role: source and str(source) for role, source in inputs.items()},
        "size": [frame.camera.width, frame.camera.height],
    }
    if isinstance(result, np.ndarray):
        return record | {"assumed": []}
    return record | {
        "intrinsics": listed(frame.camera.matrix, 4),
        "distortion": listed(frame.camera.distortion, 7),
        "world_from_camera": listed(frame.world_from_camera, 7),
        "units_per_metre": frame.units_per_metre,
        "median_depth": round(frame.median_depth, 4),
        "measured_share": round(np.count_nonzero(result.measured) / result.measured.size, 4),
        "doubtful_share": round(float(result.doubtful_share), 4),
        "assumed": frame.assumed,
    }


def _write_cameras(out: Path, products: dict[str, Product], frames: dict[str, Record]) -> None:
    views = [priors.View(flat_name(stem), record) for stem, record in frames.items() if record.get("world_from_camera")]
    if views and "dn_splatter" in products:
        write_json(out / "dn_splatter" / "transforms.json", priors.transforms(views))
    if views and "monosdf" in products:
        write_whole(out / "monosdf" / "cameras.npz", priors.monosdf_cameras(views))


def predict_capture(
    predictor: Predictor | ColorPredictor,
    capture: Capture,
    out: str | os.PathLike[str],
    options: WriteOptions = WriteOptions(),
) -> Report:
    """Writes each frame's files, and `meta.json`. A bad frame does not stop the others, and a stopped run goes on."""
    out, weights, network = Path(out), predictor.weights, threading.Semaphore(FRAMES_IN_FLIGHT)
    products = chosen_products(predictor.task if isinstance(predictor, ColorPredictor) else "rgbd", options, capture)
    plan = plan_files(capture, products, out)
    meta = claim(capture, products, out, options)
    meta["weights"] = {
        "file": weights.name,
        "examples": weights.examples,
        "trained_on": sorted({leg.data for leg in weights.legs}),
    }
    settings = [float(np.sum(leaf)) for leaf in jax.tree.leaves(weights.params)], capture.options, options
    journal, claiming, claimed, kept = Journal(out / ".unfinished.jsonl"), threading.Lock(), threading.Event(), []

    def process(index: int) -> Record | InputError:
        shot, signature = capture.shots[index], _signature(capture.shots[index], settings)
        if (record := journal.get(signature + shot.stem)) and all(path.exists() for path in plan[index]):
            kept.append(index)
            return record
        try:
            frame = capture[index]
            if isinstance(predictor, ColorPredictor) and frame.color is None:
                raise InputError(f"{shot.depth}: a depth map, but these weights take a colour picture")
            with network:
                result = (
                    predictor(np.asarray(frame.color))
                    if isinstance(predictor, ColorPredictor)
                    else predictor(*frame[:3])
                )
        except InputError as fault:
            return fault
        with claiming:
            if not claimed.is_set():  # From here on the folder is ours, even if the run is killed.
                write_json(out / "meta.json", meta)
                claimed.set()
        for path, make in plan[index].items():
            if (content := make(Done(frame, result, options))) is not None:
                write_array(path, content)
        record = _record(shot, frame, result) | {"weights": f"{weights.name}, {weights.examples} examples"}
        journal.add(signature + shot.stem, record)
        return record

    report = Report({}, list(capture.faults), list(capture.notes))
    try:
        for outcome, shot in zip(
            each(process, range(len(capture)), "predicting", CORES + 1), capture.shots, strict=True
        ):
            if isinstance(outcome, InputError):
                report.faults.append(str(outcome))
            else:
                report.frames[shot.stem] = outcome
    finally:
        if report.frames:
            write_json(out / "meta.json", meta | {"frames": meta.get("frames", {}) | report.frames})
    _write_cameras(out, products, report.frames)
    journal.finish()
    if capture.is_posed and (names := [name for name, product in products.items() if product.in_world]):
        unposed = sum(shot.world_from_camera is None for shot in capture.shots)
        report.notes.extend(left_out(unposed, f"without a pose from {', '.join(names)}"))
    report.notes.extend([f"kept {len(kept)} frames of a run that was stopped"] if kept else [])
    return report
