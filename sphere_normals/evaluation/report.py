"""One HTML page that needs no other file: tables, charts, and the best and worst frames."""

import base64
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from sphere_normals.data.labelled import Labelled
from sphere_normals.evaluation import charts
from sphere_normals.evaluation.analysis import edge_overlay
from sphere_normals.frames.prediction import Maps
from sphere_normals.io.conventions import is_known
from sphere_normals.io.images import encode_image, resize_smooth
from sphere_normals.metrics import RATIOS, angle_deg
from sphere_normals.outputs import pictures
from sphere_normals.synthetic.labels import boundaries

_REGIONS = ("measured", "holes", "foreground", "background")
_EXPECTED = "mean_expected_error"
_COLUMNS = {  # Each score's heading and format.
    "normals": {key: (title, "{:.2f}°") for key, title in (("mean", "Mean"), ("median", "Median"), ("rmse", "RMSE"))}
    | {f"under_{limit}": (f"< {limit}°", "{:.1f}%") for limit in ("11.25", "22.5", "30")},
    "depth": {key: (title, "{:.4f} m") for key, title in (("mean", "Mean"), ("median", "Median"), ("rmse", "RMSE"))}
    | {"mean_relative": ("Mean relative", "{:.4f}"), "median_relative": ("Median relative", "{:.4f}")}
    | {f"under_{limit}": (f"< {limit}", "{:.1f}%") for limit in RATIOS},
    "segmentation": {"mean_iou": ("Mean IoU", "{:.1f}%"), "accuracy": ("Pixel accuracy", "{:.1f}%")},
    "boundaries": {key: (key.upper(), "{:.3f}") for key in ("ods", "ois", "ap", "r50")},
}
_CAPTIONS = {
    "normals": ("mean", "mean {:.2f}°"),
    "segmentation": ("accuracy", "{:.1f}% right"),
    "boundaries": ("best_f", "F {:.3f}"),
}


class Exhibit(NamedTuple):
    frame: Labelled
    answers: list[Maps]
    row: dict[str, float]


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def _embedded(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _table(title: str, section: str, runs: charts.Runs, per_image: bool = False) -> Table:
    columns, rows = _COLUMNS[section], []
    if not per_image and any(_EXPECTED in run for run in runs.values()):
        mean = {"mean": columns["mean"], _EXPECTED: ("Expected", columns["mean"][1])}
        columns = mean | columns  # Beside the mean that it should match.
    for region in ("all", *_REGIONS):
        for label, run in runs.items():
            if (scores := run if region == "all" else run.get(region)) is not None:
                scores = scores["per_image"] if per_image else scores
                name = f"{region}, {label}" if len(runs) > 1 else region
                cells = (form.format(scores[key]) if key in scores else "" for key, (_, form) in columns.items())
                rows.append([name, *cells])
    return Table(title, ["Pixels", *(heading for heading, _ in columns.values())], rows)


def _tables(runs: dict[str, dict[str, Any]]) -> list[Table]:
    tables = []
    for section in _COLUMNS:
        if scored := {label: run[section] for label, run in runs.items() if section in run}:
            pooled_and_not = section in ("normals", "depth")
            tables.append(_table(section.capitalize() + ", pixels pooled" * pooled_and_not, section, scored))
            if pooled_and_not:
                tables.append(_table(f"{section.capitalize()}, mean over images", section, scored, per_image=True))
            if section == "segmentation":
                rows = [
                    [name, *(f"{run['iou'][name]:.1f}%" for run in scored.values())]
                    for name in next(iter(scored.values()))["iou"]
                ]
                tables.append(Table("IoU by class", ["Class", *scored], rows))
    return tables


def _panels(task: str, exhibit: Exhibit, labels: list[str]) -> dict[str, str]:
    example: Any = exhibit.frame.example
    answers = dict(zip(labels, (answer[task] for answer in exhibit.answers), strict=True))
    panels = {"colour": example.color}
    if task == "normals":
        known = is_known(example.target_normals)[..., None]
        if example.depth.any():
            panels["sensor depth"] = pictures.depth_picture(
                example.depth, *np.percentile(example.depth[example.depth > 0], (1, 97))
            )
        panels["target"] = pictures.normals_picture(example.target_normals) * known
    else:
        truth = example.labels if task == "segmentation" else np.asarray(boundaries(example.instances))
        panels["target"] = pictures.task_picture(task, truth)
    for label, answer in answers.items():
        panels[label] = pictures.task_picture(task, answer)
        if task == "normals":
            errors = pictures.error_picture(np.asarray(angle_deg(answer, example.target_normals)))
            panels[f"error of {label}, 0 to {pictures.ERROR_RANGE_DEG}°"] = np.where(known, errors, np.uint8(128))
    if task == "boundaries" and len(answers) == 2:
        panels["A strengthens (red), suppresses (green)"] = edge_overlay(truth, *answers.values())
    size = pictures.panel_size(example.depth.shape, side=400)
    return {
        title: _embedded(encode_image(resize_smooth(panel, *size), ".jpg"), "jpeg") for title, panel in panels.items()
    }


def report_page(results: dict[str, Any], task: str, panoramas: dict[str, np.ndarray], exhibits: list[Exhibit]) -> str:
    """`exhibits` run from the best frame to the worst."""
    runs = {"A": results, "B": results["against"]} if "against" in results else {"answer": results}
    scores, drawn = {label: run[task] for label, run in runs.items()}, {}
    if task == "normals":
        drawn["Mean error by place in the picture, degrees"] = charts.error_by_place(scores)
        drawn["Mean error by depth"] = charts.error_by_depth(scores)
    elif task == "boundaries":
        drawn["Precision and recall"] = charts.precision_and_recall(scores)
    if panoramas:
        drawn["Directions of the target normals"] = charts.panoramas(panoramas)
    key, caption = _CAPTIONS[task]
    shown = [(one.frame.name, caption.format(one.row[key]), _panels(task, one, list(runs))) for one in exhibits]
    half = len(shown) // 2

    template = jinja2.Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    return template.render(
        results=results,
        runs=runs,
        tables=_tables(runs),
        charts={title: _embedded(chart) for title, chart in drawn.items()},
        galleries={"Worst frames": shown[half:][::-1], "Best frames": shown[:half]},
    )
