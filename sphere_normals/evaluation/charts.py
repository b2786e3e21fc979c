"""The report's charts, as SVG. Each is as narrow as a phone, so that its digits are never shrunk."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib
import numpy as np
from jaxtyping import Int
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from sphere_normals.evaluation.analysis import DEPTH_STEP, GRID
from sphere_normals.evaluation.measures import REGIONS, Run

_WIDTH = 3.6  # Inches, which a browser makes 346 pixels.
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_DARK = 0.55  # From this share of the scale on, a cell needs white digits.


class Chart(NamedTuple):
    """Methods are named by the page, and not in the drawing, where a long name would not fit."""

    svg: str
    caption: str = ""
    lines: tuple[Run, ...] = ()


class ChartGroup(NamedTuple):
    title: str
    meaning: str
    charts: list[Chart]


def _axes(height: float) -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, height), layout="constrained")
    return figure, figure.add_subplot()


def _svg(figure: Figure) -> str:
    """Without the prologue of a file. Text stays text, and the salt makes equal charts equal bytes."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}):
        figure.savefig(text := io.StringIO(), format="svg", metadata=_NO_METADATA)
    return "<svg" + text.getvalue().partition("<svg")[2]


def _error_by_place(runs: list[Run]) -> ChartGroup:
    grids = [np.array(run.within("normals")["by_place"], float) for run in runs]
    top = max(float(np.nanmax(grids)), 1e-3)
    charts = []
    for run, grid in zip(runs, grids, strict=True):
        figure, axes = _axes(height=2.7)
        axes.imshow(grid, "Reds", vmin=0, vmax=top, aspect="auto", interpolation="nearest")
        axes.set(xticks=[], yticks=[])
        for row, column in np.argwhere(np.isfinite(grid)).tolist():
            shade = "white" if grid[row, column] > _DARK * top else "black"
            axes.text(column, row, f"{grid[row, column]:.1f}", ha="center", va="center", color=shade)
        charts.append(Chart(_svg(figure), run.name))
    meaning = f"The mean in degrees, over {GRID} by {GRID} parts. Darker is worse, and a blank part has no target."
    return ChartGroup("Normal error by place in the picture", meaning, charts)


def _error_by_depth(runs: list[Run]) -> ChartGroup:
    figure, axes = _axes(height=2.7)
    for run in runs:
        scores = run.within("normals")
        means = np.array(scores["by_depth"], float)
        axes.plot((np.arange(len(means)) + 0.5) * DEPTH_STEP, means, "o-", color=run.color)
        axes.axhline(scores["mean"], color=run.color, linestyle="--", linewidth=1)
    axes.set(xlabel="depth, metres", ylabel="mean error, degrees", xlim=0, ylim=0)
    meaning = "A dashed line is the mean over all depths."
    return ChartGroup("Normal error by depth", meaning, [Chart(_svg(figure), lines=tuple(runs))])


def _precision_and_recall(runs: list[Run]) -> ChartGroup:
    figure, axes = _axes(height=_WIDTH)
    for run in runs:
        scores = run.within("boundaries")
        axes.plot(scores["recall"], scores["precision"], ".-", color=run.color)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    axes.grid(alpha=0.3)
    meaning = "A point for each threshold. Nearer the upper right is better."
    return ChartGroup("Precision and recall", meaning, [Chart(_svg(figure), lines=tuple(runs))])


def _panorama(counts: Int[np.ndarray, "45 90"]) -> str:
    figure, axes = _axes(height=2.7)
    scale = LogNorm(1, max(counts.max(), 10))  # A scale needs two ends.
    image = axes.imshow(counts.clip(1), "magma", norm=scale, extent=(-180, 180, -90, 90), interpolation="nearest")
    axes.set(xlabel="azimuth, degrees", ylabel="elevation", xticks=range(-180, 181, 90), yticks=(-90, 0, 90))
    figure.colorbar(image, location="top", label="sampled pixels", format="{x:,.0f}").minorticks_off()
    return _svg(figure)


def _directions(panoramas: dict[str, np.ndarray]) -> ChartGroup:
    charts = [Chart(_panorama(panoramas[region.key]), region.title) for region in REGIONS if region.key in panoramas]
    meaning = "What the data set holds. Floors lie at the top, and walls that face the camera at an azimuth of -90."
    return ChartGroup("Directions of the target normals", meaning, charts)


def chart_groups(task: str, runs: list[Run], panoramas: dict[str, np.ndarray]) -> Iterator[ChartGroup]:
    if task == "normals":
        yield _error_by_place(runs)
        yield _error_by_depth(runs)
    if task == "boundaries":
        yield _precision_and_recall(runs)
    if panoramas:
        yield _directions(panoramas)
