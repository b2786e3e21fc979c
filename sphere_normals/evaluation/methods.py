"""What can be scored: our networks, baselines, and other tools' saved predictions."""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from sphere_normals.data.labelled import Labelled
from sphere_normals.data.sources import Frames
from sphere_normals.errors import InputError
from sphere_normals.evaluation.config import Baseline, EvaluateConfig
from sphere_normals.geometry.fitting import fit_normals
from sphere_normals.inference.color_predictor import ColorPredictor
from sphere_normals.inference.predictor import FRAMES_IN_FLIGHT, Predictor
from sphere_normals.inference.weights import BUNDLED, load_weights
from sphere_normals.io.checks import check_same_view
from sphere_normals.io.conventions import axes_of, from_convention
from sphere_normals.io.files import reading
from sphere_normals.io.images import read_depth, read_labels, read_normals
from sphere_normals.io.units import depth_as_metres
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.synthetic.labels import CLASSES

type Answer = dict[str, np.ndarray]  # Under the task's name, and perhaps "depth" and "expected_error".


class Method(NamedTuple):
    name: str
    task: str  # "normals", "segmentation" or "boundaries".
    answer: Callable[[Labelled], Answer]


class MissingPrediction(InputError):
    """Unlike an unreadable frame this stops the run, or a method could pick the frames that it is scored on."""


def from_weights(path: Path | None) -> Method:
    weights, turn = load_weights(path or BUNDLED), threading.Semaphore(FRAMES_IN_FLIGHT)
    name = f"{path or 'the bundled weights'} ({weights.examples:,} examples)"
    if isinstance(weights.config, ColorNetworkConfig):
        network = ColorPredictor(weights)
        return Method(name, network.task, lambda frame: {network.task: network(frame.example.color)})
    predictor = Predictor(weights)

    def answer(frame: Labelled) -> Answer:
        with turn:
            result: Any = predictor(*frame.example[:3])
        return {"normals": result.normals, "depth": result.depth, "expected_error": result.expected_error_deg}

    return Method(name, "normals", answer)


def _nearest_where(valid: np.ndarray, image: np.ndarray) -> np.ndarray:
    return image[tuple(distance_transform_edt(~valid, return_distances=False, return_indices=True))]


def _plane_fit(frame: Labelled) -> Answer:
    """The NYUv2 toolbox's fit and the sensor's own depth, with holes taken from the nearest pixel."""
    depth = np.asarray(frame.example.depth)
    fit = fit_normals(depth, frame.example.camera.resized(*depth.shape[::-1]))
    return {"normals": _nearest_where(fit.valid, fit.normals), "depth": _nearest_where(depth > 0, depth)}


def _canny(frame: Labelled) -> Answer:
    """A pixel's strength is the share of 50 thresholds that it survives."""
    smooth = cv2.GaussianBlur(np.asarray(frame.example.color), (0, 0), frame.example.camera.width / 320 + 0.3)
    edges = [cv2.Canny(smooth, 0.4 * high, high, L2gradient=True) > 0 for high in np.geomspace(8, 500, 50)]
    return {"boundaries": np.asarray(np.mean(edges, 0), np.float32)}


def from_baseline(name: str, frames: Frames) -> Method:
    """The two constants are taken from the targets themselves, which can only favour them."""
    if name == "plane-fit":
        return Method("the toolbox's plane fit", "normals", _plane_fit)
    if name == "canny":
        return Method("Canny", "boundaries", _canny)
    sample = frames.sample(200)
    if name == "mean-normal":
        total = sum((np.sum(example.target_normals, (0, 1), float) for example in sample), np.zeros(3))
        mean = (total / (np.linalg.norm(total) + 1e-12)).astype(np.float32)
        return Method("the mean normal", "normals", lambda _: {"normals": mean[None, None]})
    counts = sum((np.bincount(np.ravel(one.labels), minlength=len(CLASSES)) for one in sample), np.zeros(len(CLASSES)))
    label = np.full((1, 1), 1 + counts[1:].argmax(), np.uint8)
    return Method("the commonest class", "segmentation", lambda _: {"segmentation": label})


def _read_chance(path: Path) -> np.ndarray:
    stored = read_depth(path) if path.suffix == ".npy" else read_labels(path)
    return stored.astype(np.float32) / (np.iinfo(stored.dtype).max if stored.dtype.kind == "u" else 1)


def from_predictions(folder: Path, convention: str | None) -> Method:
    """Normals may also lie in the folder itself. `predict`'s own results say which convention they have."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not convention and (meta := folder / "meta.json").is_file():
        with reading(meta, "JSON", AttributeError):
            record = json.loads(meta.read_bytes())
            if record.get("written_by") == "sphere-normals predict":
                convention = record["convention"].partition(":")[0]
    axes_of(convention := convention or "opencv")
    readers: dict[str, tuple[str, Callable[[Path], np.ndarray]]] = {
        "normals": ("normals", lambda path: from_convention(read_normals(path), convention)),
        "segmentation": ("labels", read_labels),
        "boundaries": ("boundaries", _read_chance),
        "depth": ("depth", lambda path: depth_as_metres(read_depth(path))),
        "expected_error": ("expected_error", read_depth),
    }
    places = {key: folder / name for key, (name, _) in readers.items() if (folder / name).is_dir()}
    task = next((key for key in ("normals", "segmentation", "boundaries") if key in places), "normals")
    places.setdefault(task, folder)

    def answer(frame: Labelled) -> Answer:
        found, view = {}, (frame.example.camera.height, frame.example.camera.width)
        for key, place in places.items():
            files = (
                place / f"{frame.name}{end}{suffix}" for end in ("", "_normal") for suffix in (".npy", ".png", ".exr")
            )
            try:
                path = next((file for file in files if file.exists()), place / f"{frame.name}.npy")
                found[key] = readers[key][1](path)
                check_same_view(path, found[key].shape[:2], "the frame", view)
            except InputError as fault:
                raise MissingPrediction(str(fault).partition("; to align")[0]) from fault
        return found

    return Method(f"the predictions in {folder}", task, answer)


def methods_of(config: EvaluateConfig, frames: Frames) -> list[Method]:
    """The method to score, and perhaps its rival."""
    if config.baseline:
        first = from_baseline(config.baseline, frames)
    else:
        first = (
            from_predictions(config.predictions, config.convention)
            if config.predictions
            else from_weights(config.weights)
        )
    if not (rival := config.against):
        return [first]
    if rival in get_args(Baseline):
        second = from_baseline(rival, frames)
    elif Path(rival).is_dir():
        second = from_predictions(Path(rival), config.convention)
    else:
        second = from_weights(None if rival == "bundled" else Path(rival))
    if first.task != second.task:
        raise InputError(f"{first.name} gives {first.task}, but {second.name} {second.task}")
    return [first, second]
