"""The report's charts, as PNG files in memory."""

import io
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from sphere_normals.evaluation.analysis import DEPTH_STEP

type Runs = dict[str, dict[str, Any]]  # One task's scores, by the method's label.


def _png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return buffer.getvalue()


def _panels(count: int, width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure((count * width, height), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def error_by_place(runs: Runs) -> bytes:
    grids = {label: np.array(scores["by_place"], float) for label, scores in runs.items()}
    top = max(float(np.nanmax(list(grids.values()))), 1e-3)
    figure, panels = _panels(len(runs), 4.2, 3.3)
    for axes, (label, grid) in zip(panels, grids.items(), strict=True):
        axes.imshow(grid, "gray", vmin=0, vmax=top, aspect=0.75)
        axes.set(title=label, xticks=[], yticks=[])
        for row, column in np.argwhere(np.isfinite(grid)):
            shade = "black" if grid[row, column] > top / 2 else "white"
            axes.text(column, row, f"{grid[row, column]:.1f}", ha="center", va="center", color=shade)
    return _png(figure)


def error_by_depth(runs: Runs) -> bytes:
    figure, (axes,) = _panels(1, 6, 3.3)
    for label, scores in runs.items():
        means = np.array(scores["by_depth"], float)
        (line,) = axes.plot((np.arange(len(means)) + 0.5) * DEPTH_STEP, means, "o-", label=label)
        axes.axhline(scores["mean"], color=line.get_color(), linestyle="--", linewidth=1)
    axes.set(xlabel="depth, metres", ylabel="mean error, degrees", xlim=0, ylim=0)
    axes.legend()
    return _png(figure)


def panoramas(counts: dict[str, np.ndarray]) -> bytes:
    figure, panels = _panels(len(counts), 4.2, 2.6)
    for axes, (region, panorama) in zip(panels, counts.items(), strict=True):
        axes.imshow(panorama + 1, "magma", norm=LogNorm(), extent=(-180, 180, -90, 90))
        axes.set(title=region, xlabel="azimuth", xticks=range(-180, 181, 90), yticks=(-90, 0, 90))
    panels[0].set_ylabel("elevation")
    return _png(figure)


def precision_and_recall(runs: Runs) -> bytes:
    figure, (axes,) = _panels(1, 4.5, 4.2)
    for label, scores in runs.items():
        axes.plot(scores["recall"], scores["precision"], ".-", label=f"{label}, ODS {scores['ods']:.3f}")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend()
    return _png(figure)
