"""What can be scored: our networks, baselines, and other tools' saved predictions."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from sphere_normals.captures.reading import no_camera
from sphere_normals.data.labelled import LabelledFrame
from sphere_normals.data.sources import LabelledFrames
from sphere_normals.errors import InputError
from sphere_normals.evaluation.config import Baseline, EvaluateConfig
from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.fitting import fit_normals
from sphere_normals.geometry.sizes import Size
from sphere_normals.inference.loading import load_predictor, names_weights
from sphere_normals.inference.predictor import FRAMES_IN_FLIGHT
from sphere_normals.inference.protocol import weights_digest
from sphere_normals.io.checks import is_same_view
from sphere_normals.outputs.results import SavedResults, stated_convention
from sphere_normals.synthetic.labels import CLASSES

_SCORED = ("normals", "segmentation", "boundaries", "depth", "expected_error_deg", "expected_depth_error")
_SAMPLED_FRAMES = 200  # For the baselines that give one constant.
_CANNY_THRESHOLDS = np.geomspace(8, 500, 50)  # Upper ones, on the gradient of bytes.
_CANNY_LOWER_SHARE = 0.4  # Within the ratio of 2 or 3 to 1 that Canny advises.


class Method(NamedTuple):
    name: str
    task: str  # "normals", "segmentation" or "boundaries".
    answer: Callable[[LabelledFrame], Maps]
    digest: str = ""  # With the name, it tells this method from any other.
    convention: str | None = None  # As which saved normals are read.


class MissingPrediction(InputError):
    """Unlike an unreadable frame this stops the run, or a method could pick the frames that it is scored on."""


def from_weights(name: str | None, backbone: Path | None) -> Method:
    predictor = load_predictor(name, backbone)
    turn = threading.Semaphore(FRAMES_IN_FLIGHT)

    def answer(frame: LabelledFrame) -> Maps:
        if predictor.task == "rgbd" and not frame.is_calibrated:
            raise no_camera(frame.name)
        example = frame.example
        with turn:
            maps = predictor.maps(example.color, example.depth, example.camera)
        return {key: maps[key] for key in _SCORED if key in maps}

    title = f"{name or 'the bundled weights'} ({predictor.weights.examples:,} examples)"
    return Method(title, "normals" if predictor.task == "rgbd" else predictor.task, answer, weights_digest(predictor))


def _nearest_where(valid: np.ndarray, image: np.ndarray) -> np.ndarray:
    return image[tuple(distance_transform_edt(~valid, return_distances=False, return_indices=True))]


def _plane_fit(frame: LabelledFrame) -> Maps:
    """The NYUv2 toolbox's fit and the sensor's own depth, with holes taken from the nearest pixel."""
    depth = np.asarray(frame.example.depth)
    fit = fit_normals(depth, frame.example.camera.for_shape(depth.shape))
    return {"normals": _nearest_where(fit.valid, fit.normals), "depth": _nearest_where(depth > 0, depth)}


def _canny(frame: LabelledFrame) -> Maps:
    """A pixel's strength is the share of 50 thresholds that it survives."""
    smooth = cv2.GaussianBlur(np.asarray(frame.example.color), (0, 0), frame.example.camera.width / 320 + 0.3)
    edges = [cv2.Canny(smooth, _CANNY_LOWER_SHARE * high, high, L2gradient=True) > 0 for high in _CANNY_THRESHOLDS]
    return {"boundaries": np.asarray(np.mean(edges, 0), np.float32)}


def from_baseline(name: str, frames: LabelledFrames) -> Method:
    """The two constants are taken from the targets themselves, which can only favour them."""
    if name == "plane-fit":
        return Method("the toolbox's plane fit", "normals", _plane_fit)
    if name == "canny":
        return Method("Canny", "boundaries", _canny)
    sample = frames.sample(_SAMPLED_FRAMES)
    if name == "mean-normal":
        total = sum((np.sum(example.target_normals, (0, 1), float) for example in sample), np.zeros(3))
        mean = (total / (np.linalg.norm(total) + 1e-12)).astype(np.float32)
        return Method("the mean normal", "normals", lambda _: {"normals": mean[None, None]})
    counts = sum((np.bincount(np.ravel(one.labels), minlength=len(CLASSES)) for one in sample), np.zeros(len(CLASSES)))
    label = np.full((1, 1), 1 + counts[1:].argmax(), np.uint8)
    return Method("the commonest class", "segmentation", lambda _: {"segmentation": label})


def from_predictions(folder: Path, convention: str | None) -> Method:
    saved = SavedResults(folder, convention)

    def answer(frame: LabelledFrame) -> Maps:
        try:
            maps = saved.maps(frame.name)
        except InputError as fault:
            raise MissingPrediction(str(fault)) from fault
        view = frame.example.camera.size
        for key, image in maps.items():
            size = Size.of(image.shape)
            if not is_same_view(size, view):
                raise MissingPrediction(
                    f"{folder}: {key} of {frame.name} is {size}, which is not the view of a frame of {view}"
                )
        return maps

    return Method(f"the predictions in {folder}", saved.task, answer, saved.stamp(), saved.convention)


def _first_method(config: EvaluateConfig, frames: LabelledFrames) -> Method:
    if config.baseline:
        return from_baseline(config.baseline, frames)
    if config.predictions:
        return from_predictions(config.predictions, config.convention)
    return from_weights(config.weights, config.backbone)


def _rival(name: str, config: EvaluateConfig, frames: LabelledFrames) -> Method:
    if name in get_args(Baseline):
        return from_baseline(name, frames)
    if names_weights(name):
        return from_weights(name, config.backbone)
    # --convention can only be meant for this folder if no other is scored, and if this one does not state its own.
    unclaimed = None if config.predictions or stated_convention(Path(name)) else config.convention
    return from_predictions(Path(name), config.against_convention or unclaimed)


def methods_of(config: EvaluateConfig, frames: LabelledFrames) -> list[Method]:
    """The method to score, and perhaps its rival."""
    first = _first_method(config, frames)
    if not config.against:
        return [first]
    second = _rival(config.against, config, frames)
    if first.task != second.task:
        raise InputError(f"{first.name} gives {first.task}, but {second.name} {second.task}")
    return [first, second]
