"""The PBRS supplement's analyses of one frame. Those that return sums add up over frames."""

import numpy as np
from jaxtyping import Bool, Float, Int, Integer, UInt8

from sphere_normals.synthetic.labels import BACKGROUND

GRID = 6
DEPTH_STEP, DEPTH_BINS = 0.5, 20  # Metres. The last bin takes all that is further.
PANORAMA = (45, 90)  # Bins of elevation, from the top, and of azimuth.
_CHANGE = 0.2  # In the chance of a boundary.
STRONGER, WEAKER = (230, 0, 0), (0, 170, 0)  # The red and the green of figure 7.


def foreground_and_background(
    labels: Integer[np.ndarray, "h w"],
) -> tuple[Bool[np.ndarray, "h w"], Bool[np.ndarray, "h w"]]:
    """Objects; and walls, floor and ceiling."""
    background = np.isin(np.arange(256), BACKGROUND)[labels]
    return (labels > 0) & ~background, background


def _binned(errors: np.ndarray, bins: np.ndarray, known: np.ndarray, count: int) -> Float[np.ndarray, "2 count"]:
    return np.stack([np.bincount(bins[known], weights, count) for weights in (errors[known], None)])


def error_by_place(errors: Float[np.ndarray, "h w"], known: Bool[np.ndarray, "h w"]) -> Float[np.ndarray, "2 6 6"]:
    """Figure 2: the sum and the count in each cell of the picture."""
    row, column = (GRID * np.arange(side) // side for side in errors.shape)
    return _binned(errors, GRID * row[:, None] + column, known, GRID**2).reshape(2, GRID, GRID)


def error_by_depth(
    errors: Float[np.ndarray, "h w"], depth: Float[np.ndarray, "h w"], known: Bool[np.ndarray, "h w"]
) -> Float[np.ndarray, "2 20"]:
    """Figure 3: the sum and the count in each half metre."""
    bins = np.minimum(depth / DEPTH_STEP, DEPTH_BINS - 1).astype(np.intp)
    return _binned(errors, bins, known & (depth > 0), DEPTH_BINS)


def normal_panorama(normals: Float[np.ndarray, "n 3"]) -> Int[np.ndarray, "45 90"]:
    """Figure 1: counts by elevation and azimuth, with x to the right, y ahead and z up."""
    right, down, ahead = normals.T
    row = (np.arcsin(down.clip(-1, 1)) / np.pi + 0.5) * PANORAMA[0]
    column = (np.arctan2(ahead, right) / (2 * np.pi) + 0.5) * PANORAMA[1]
    cells = row.astype(int).clip(0, PANORAMA[0] - 1) * PANORAMA[1] + column.astype(int) % PANORAMA[1]
    return np.bincount(cells, minlength=np.prod(PANORAMA)).reshape(PANORAMA)


def object_statistics(labels: Integer[np.ndarray, "h w"], instances: Integer[np.ndarray, "h w"]) -> tuple[int, float]:
    """Section 1.1: the number of objects, and the share of the pixels that they cover."""
    objects = foreground_and_background(labels)[0]
    return int(np.count_nonzero(np.bincount(instances[objects])[1:])), float(objects.mean())


def edge_overlay(
    truth: Bool[np.ndarray, "h w"], chance: Float[np.ndarray, "h w"], other: Float[np.ndarray, "h w"]
) -> UInt8[np.ndarray, "h w 3"]:
    """Figure 7: true boundaries in black; red where `chance` is stronger than `other`, and green where weaker."""
    change = ((chance - other) / (2 * _CHANGE)).clip(-1, 1)[..., None]
    tint = np.where(change > 0, STRONGER, WEAKER)
    weight = np.abs(change) * (np.abs(change) > 0.5)
    return (255 * ~truth[..., None] * (1 - weight) + tint * weight).astype(np.uint8)
