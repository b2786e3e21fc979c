"""Making target normals from depth, and checking those that others made."""

import itertools
import statistics
from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from sphere_normals.data.labelled import FITTED_TO_INPUT, FITTED_TO_TARGET, LabelledFrame, on_grid
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.geometry.fitting import back_project, fit_normals, refit_planes
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.conventions import axes_of, name_of
from sphere_normals.synthetic.labels import BACKGROUND

CHECKED_FRAMES = 16  # Axes and units are a whole source's, so a few frames tell.
_CHECK_GRID = (80, 60)  # Coarse enough for a sensor's noise to leave slopes alone.
_LEAST_PIXELS = 200  # Of that grid. Fewer may all lie on an edge.
_TURNS = [
    np.eye(3)[list(order)] * signs
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]
# By how much other axes must raise the mean cosine. In one frame, glass or a mirror can mislead the sensor.
_MARGIN_OF_ALL = 0.05
_MARGIN_OF_ONE = 0.5
# The closest of the usual units, 4000 and 5000 a metre, differ by 1.25. One frame may show only a pane of glass.
_APART_IN_MOST = 1.15
_APART_IN_ONE = 3.0


def with_fitted_normals(frame: LabelledFrame, use_target_depth: bool = True) -> LabelledFrame:
    """Targets by the toolbox's plane fit: to the target depth if there is one, else to the sensor's."""
    example = frame.example
    has_target = use_target_depth and example.target_depth.any()
    depth = example.target_depth if has_target else example.depth
    fit = fit_normals(depth, example.camera.for_shape(depth.shape))
    source = FITTED_TO_TARGET if has_target else FITTED_TO_INPUT
    return LabelledFrame(frame.name, example._replace(target_normals=fit.normals), source, fit.confidence)


def with_flat_background(frame: LabelledFrame) -> LabelledFrame:
    """Each wall, floor and ceiling takes the normal of one plane, as in the PBRS supplement's figure 9."""
    grid = on_grid(frame.example, *Size.of(frame.example.target_normals.shape))
    regions = np.isin(grid.labels, BACKGROUND) * (256 * grid.instances.astype(np.int64) + grid.labels)
    depth = grid.target_depth if grid.target_depth.any() else grid.depth
    example = frame.example._replace(target_normals=refit_planes(grid.target_normals, depth, grid.camera, regions))
    return frame._replace(example=example, target_source=f"{frame.target_source}, background refitted")


def _agreement(example: Example) -> Float[np.ndarray, "3 3"] | None:
    """The mean outer product of the target normals with the depth's own. Its trace is their mean cosine."""
    small = on_grid(example, *_CHECK_GRID)
    depth = small.target_depth if small.target_depth.any() else small.depth
    points = np.asarray(back_project(np.where(depth > 0, depth, np.nan), small.camera))
    own = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    own /= np.linalg.norm(own, axis=-1, keepdims=True) + 1e-20
    usable = np.isfinite(own).all(-1) & small.target_normals.any(-1)
    return small.target_normals[usable].T @ own[usable] / usable.sum() if usable.sum() >= _LEAST_PIXELS else None


def _better_turn(agreement: Float[np.ndarray, "3 3"], margin: float) -> Float[np.ndarray, "3 3"] | None:
    best = max(_TURNS, key=lambda turn: (turn * agreement).sum())
    return best if (best * agreement).sum() - agreement.trace() > margin else None


def better_axes(examples: Iterable[Example], convention: str = "opencv") -> str | None:
    """The axes in which the target normals fit the depth, if those of `convention`, as which they were read, do not."""
    agreements = [one for one in map(_agreement, examples) if one is not None]
    if not agreements:
        return None
    turns = [_better_turn(np.mean(agreements, 0), _MARGIN_OF_ALL)]
    turns += [_better_turn(agreement, _MARGIN_OF_ONE) for agreement in agreements]
    return next((name_of(axes_of(convention) @ turn) for turn in turns if turn is not None), None)


def _factor(example: Example) -> float | None:
    """From the sensor's depth to the target depth, if one number takes nearly all pixels there."""
    small = on_grid(example, *_CHECK_GRID)
    both = (small.depth > 0) & (small.target_depth > 0)
    if both.sum() < _LEAST_PIXELS:
        return None
    target = small.target_depth[both]
    sensed = small.depth[both]
    ratios = target / sensed
    low, middle, high = np.quantile(ratios, (0.1, 0.5, 0.9))
    return float(middle) if high / low < _APART_IN_MOST else None


def stray_factor(examples: Iterable[Example]) -> float | None:
    """The factor by which the target depth differs from the sensor's all over, if it does, as in another unit."""
    factors = [factor for factor in map(_factor, examples) if factor is not None]
    suspects = [(statistics.median_low(factors), _APART_IN_MOST)] if factors else []
    suspects += [(factor, _APART_IN_ONE) for factor in factors]
    return next((factor for factor, limit in suspects if max(factor, 1 / factor) > limit), None)


def check_targets(name: object, examples: Iterable[Example], convention: str = "opencv") -> None:
    """Stops if the sensor's depth contradicts the targets' unit, or their axes when read as `convention`."""
    examples = [on_grid(example, *_CHECK_GRID) for example in examples]
    if factor := stray_factor(examples):
        raise InputError(f"{name}: the target depth is {factor:.3g} times the sensor's; store both in one unit")
    if axes := better_axes(examples, convention):
        raise InputError(
            f"{name}: the target normals do not fit the depth when read as {convention}; "
            f"they do with data_prep's --convention={axes}"
        )
