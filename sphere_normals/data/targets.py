"""Making target normals from depth, and checking those that others made."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from sphere_normals.data.labelled import FITTED_TO_INPUT, FITTED_TO_TARGET, Labelled, on_grid
from sphere_normals.errors import InputError
from sphere_normals.geometry.fitting import back_project, fit_normals, refit_planes
from sphere_normals.io.conventions import axes_of, name_of
from sphere_normals.synthetic.labels import BACKGROUND

_CHECK_GRID = (80, 60)


def with_fitted_normals(frame: Labelled, use_target_depth: bool = True) -> Labelled:
    """Targets by the toolbox's plane fit: to the target depth if there is one, else to the sensor's."""
    example: Any = frame.example
    has_target = use_target_depth and example.target_depth.any()
    depth = example.target_depth if has_target else example.depth
    fit = fit_normals(depth, example.camera.resized(*depth.shape[::-1]))
    source = FITTED_TO_TARGET if has_target else FITTED_TO_INPUT
    return Labelled(frame.name, example._replace(target_normals=fit.normals), source, fit.confidence)


def with_flat_background(frame: Labelled) -> Labelled:
    """Each wall, floor and ceiling takes the normal of one plane, as in the PBRS supplement's figure 9."""
    grid: Any = on_grid(frame.example, *frame.example.target_normals.shape[1::-1])
    regions = np.isin(grid.labels, BACKGROUND) * (256 * grid.instances.astype(np.int64) + grid.labels)
    depth = grid.target_depth if grid.target_depth.any() else grid.depth
    example = frame.example._replace(target_normals=refit_planes(grid.target_normals, depth, grid.camera, regions))
    return frame._replace(example=example, target_source=f"{frame.target_source}, background refitted")


def check_axes(frames: Iterable[Labelled], convention: str = "opencv") -> None:
    """Stops if other axes than `convention`, which the files were read as, would fit the depth much better."""
    agreement, count = np.zeros((3, 3)), 0
    for frame in frames:
        small: Any = on_grid(frame.example, *_CHECK_GRID)
        depth = small.target_depth if small.target_depth.any() else small.depth
        points = np.asarray(back_project(np.where(depth > 0, depth, np.nan), small.camera))
        own = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        own /= np.linalg.norm(own, axis=-1, keepdims=True) + 1e-20
        usable = np.isfinite(own).all(-1) & small.target_normals.any(-1)
        agreement, count = agreement + small.target_normals[usable].T @ own[usable], count + usable.sum()

    turns = [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
    best = max(turns, key=lambda turn: (turn * agreement).sum())
    if (best * agreement).sum() - agreement.trace() > 0.05 * max(count, 1):
        raise InputError(
            f"the target normals do not fit the depth when read as {convention}; "
            f"they do with --convention={name_of(axes_of(convention) @ best)}"
        )
