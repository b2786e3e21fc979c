"""From one frame's answer to sums, and from the sums of all frames to scores, for each task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sphere_normals import metrics
from sphere_normals.evaluation import analysis, boundaries
from sphere_normals.frames.example import Example
from sphere_normals.frames.prediction import Maps
from sphere_normals.io.conventions import is_known
from sphere_normals.metrics import Scores, Tally
from sphere_normals.synthetic import labels

type Sums = dict[str, Any]  # Nested dicts of numbers, arrays and tallies.


def add(total: Any, more: Any) -> Any:
    """Either may have keys that the other lacks."""
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, dict):
        return {key: add(total.get(key), more.get(key)) for key in total | more}
    return total.plus(more) if isinstance(total, Tally) else total + more


class Scored(NamedTuple):
    sums: Sums
    row: Scores  # For the table of frames.
    badness: float | None  # By which frames are ranked. None if the frame has no target.


def _regions(known: np.ndarray, example: Example) -> dict[str, np.ndarray]:
    foreground, background = analysis.foreground_and_background(example.labels)
    masks = {
        "measured": example.depth > 0,
        "holes": example.depth == 0,
        "foreground": foreground,
        "background": background,
    }
    masks = {"all": known} | {name: known & mask for name, mask in masks.items()}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _region_sums(tallies: tuple[Tally, ...], score: Callable[..., Scores], expected: np.ndarray | None) -> Sums:
    """`expected` are the method's own estimates of those pixels' errors, if it gives any."""
    sums = {"tallies": dict(enumerate(tallies)), "images": 1, "per_image": score(*tallies)}
    if expected is not None and (finite := expected[np.isfinite(expected)]).size:
        sums["expected"] = np.array([finite.sum(dtype=float), finite.size])
    return sums


def _one_regions_scores(sums: Sums, score: Callable[..., Scores]) -> dict[str, Any]:
    scores: dict[str, Any] = score(*sums["tallies"].values())
    if "expected" in sums:
        total, count = sums["expected"].tolist()
        scores["mean_expected_error"] = total / count
    per_image = {key: total / sums["images"] for key, total in sums["per_image"].items()}
    return scores | {"pixels": sums["tallies"][0].size, "images": sums["images"], "per_image": per_image}


def _region_scores(regions: Sums, score: Callable[..., Scores]) -> dict[str, Any]:
    """The scores of all pixels stand at the top, and each other region's under its name."""
    scores = {name: _one_regions_scores(sums, score) for name, sums in regions.items()}
    return {"pooling": "pixels; under per_image, the mean of each image's score"} | scores.pop("all") | scores


def _within(answer: Maps, key: str, mask: np.ndarray) -> np.ndarray | None:
    return answer[key][mask] if key in answer else None


def _depth_sums(example: Example, answer: Maps) -> Sums:
    return {
        name: _region_sums(
            metrics.depth_tallies(answer["depth"][mask], example.target_depth[mask]),
            metrics.depth_scores,
            _within(answer, "expected_depth_error", mask),
        )
        for name, mask in _regions(example.target_depth > 0, example).items()
        if name in ("all", "measured", "holes")
    }


def _score_normals(example: Example, answer: Maps) -> Scored:
    angles = np.asarray(metrics.angle_deg(answer["normals"], example.target_normals))
    known = is_known(example.target_normals)
    regions = {
        name: _region_sums(
            (Tally.of(angles[mask], metrics.ANGLES_DEG),),
            metrics.normal_scores,
            _within(answer, "expected_error_deg", mask),
        )
        for name, mask in _regions(known, example).items()
    }
    if not regions:
        return Scored({}, {}, None)
    depth = np.where(example.target_depth > 0, example.target_depth, example.depth)
    sums: Sums = {
        "normals": regions,
        "by_place": analysis.error_by_place(angles, known),
        "by_depth": analysis.error_by_depth(angles, depth, known),
    }
    row = regions["all"]["per_image"] | {
        f"{name}_mean": x["per_image"]["mean"] for name, x in regions.items() if name != "all"
    }
    if "depth" in answer and example.target_depth.any():
        sums["depth"] = _depth_sums(example, answer)
        row |= {f"depth_{key}": sums["depth"]["all"]["per_image"][key] for key in ("mean", "rmse")}
    return Scored(sums, row | {"pixels": int(known.sum())}, row["mean"])


def _means(sums_and_counts: np.ndarray) -> list:
    total, count = sums_and_counts
    return np.ma.masked_array(total / np.maximum(count, 1), count == 0).tolist()


def _summarise_normals(sums: Sums) -> dict[str, Any]:
    normals = _region_scores(sums["normals"], metrics.normal_scores)
    normals |= {"by_place": _means(sums["by_place"]), "by_depth": _means(sums["by_depth"])}
    if "depth" not in sums:
        return {"normals": normals}
    return {"normals": normals, "depth": _region_scores(sums["depth"], metrics.depth_scores)}


def _score_segmentation(example: Example, answer: Maps) -> Scored:
    if not (counts := metrics.confusion(answer["segmentation"], example.labels, len(labels.CLASSES))).any():
        return Scored({}, {}, None)
    row = metrics.segmentation_scores(counts)
    return Scored({"confusion": counts}, row, -row["accuracy"])


def _summarise_segmentation(sums: Sums) -> dict[str, Any]:
    iou = {labels.CLASSES[label]: value for label, value in metrics.class_iou(sums["confusion"]).items()}
    return {"segmentation": metrics.segmentation_scores(sums["confusion"]) | {"iou": iou}}


def _score_boundaries(example: Example, answer: Maps) -> Scored:
    if not (truth := np.asarray(labels.boundaries(example.instances))).any():
        return Scored({}, {}, None)
    counts = boundaries.count_matches(boundaries.suppress_non_maxima(answer["boundaries"]), truth)
    best = boundaries.best_counts(counts)
    precision, recall = boundaries.precision_recall(best)
    row = {
        "best_f": float(boundaries.f_measure(precision, recall)),
        "precision": float(precision),
        "recall": float(recall),
    }
    return Scored({"counts": counts, "best": best}, row, -row["best_f"])


def _summarise_boundaries(sums: Sums) -> dict[str, Any]:
    counts = sums["counts"]
    _, predicted, _ = counts.T
    precision, recall = (curve[predicted > 0].tolist() for curve in boundaries.precision_recall(counts))
    scores = boundaries.boundary_scores(counts, sums["best"])
    return {"boundaries": scores | {"precision": precision, "recall": recall}}


class Scorer(NamedTuple):
    target: str  # The field of `Example` whose grid is scored.
    columns: tuple[str, ...]  # That a row may have.
    score: Callable[[Example, Maps], Scored]
    summarise: Callable[[Sums], dict[str, Any]]


_NORMAL_COLUMNS = (
    "mean median rmse under_11.25 under_22.5 under_30 measured_mean holes_mean foreground_mean background_mean"
)
SCORERS = {
    "normals": Scorer(
        "target_normals",
        (*_NORMAL_COLUMNS.split(), "depth_mean", "depth_rmse", "pixels"),
        _score_normals,
        _summarise_normals,
    ),
    "segmentation": Scorer("labels", ("mean_iou", "accuracy"), _score_segmentation, _summarise_segmentation),
    "boundaries": Scorer("instances", ("best_f", "precision", "recall"), _score_boundaries, _summarise_boundaries),
}


def describe_targets(example: Example) -> Sums:
    """What the data set is like, whatever the method. A sample of the pixels is enough for the panoramas."""
    sample = (slice(None, None, 3),) * 2
    normals = example.target_normals[sample]
    classes = example.labels[sample]
    masks = dict(zip(("foreground", "background"), analysis.foreground_and_background(classes), strict=True))
    masks = {name: mask & is_known(normals) for name, mask in ({"all": np.True_} | masks).items()}
    sums: Sums = {
        "panoramas": {name: analysis.normal_panorama(normals[mask]) for name, mask in masks.items() if mask.any()}
    }
    if example.labels.any() and example.instances.any():
        sums["objects"] = np.array([*analysis.object_statistics(example.labels, example.instances), 1])
    return sums
