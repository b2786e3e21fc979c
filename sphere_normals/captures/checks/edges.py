"""Whether the depth's outlines lie on the colour's edges, or would at another zoom and shift."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.io.images import resize_nearest, resize_smooth

_SIDE = 160  # Of the grid on which they are compared. A pixel of it forgives a sensor's ragged outlines.
_JUMP = 0.05  # Of the depth.
_SHARPNESS = 3  # A jump is so many times the steps beside it; a slanted floor's steps are all alike.
_NOISE = 2  # Of 255.
_LEAST_POINTS = 40  # Fewer are no evidence.
_MOST_POINTS = 200  # Of each frame and direction.
# A depth camera's view is up to twice as wide or as narrow as the colour camera's, and mostly lies beside it.
_ZOOMS = np.geomspace(0.5, 2, 41)
_SHIFTS = np.mgrid[-8:9, -4:5:2].reshape(2, -1).T
# What still counts as aligned: a zoom of 4%, and two pixels.
_IS_NEAR = (np.abs(np.log(_ZOOMS)) < 0.04)[:, None] & (np.abs(_SHIFTS) <= 2).all(-1)
_BEYOND_CHANCE = 5  # Standard deviations. Against the colour of other scenes, the best of all fits stays under it.
_CLEARLY_BETTER = 2


class Outlines(NamedTuple):
    """Where depth jumps along one axis, and how much each pixel of the colour is an edge along it."""

    points: Float[np.ndarray, "n 2"]  # Column and row, from the image's middle.
    edges: Float[np.ndarray, "h w"]


def _jumps(depth: Float[np.ndarray, "h w"]) -> Bool[np.ndarray, "h w"]:
    """Along the rows, measured over two pixels, since sensors blur an outline or leave a hole at it."""
    padded = np.pad(np.where(depth > 0, depth, np.nan), ((0, 0), (3, 3)), constant_values=np.nan)
    far_left, left, right, far_right = (padded[:, start : start + depth.shape[1]] for start in (0, 2, 4, 6))
    jump = np.abs(right - left)
    before = np.abs(left - far_left)
    after = np.abs(far_right - right)
    beside = np.maximum(before, after)
    return (jump > _JUMP * np.minimum(left, right)) & (jump > _SHARPNESS * beside)


def _edges(color: Float[np.ndarray, "h w 3"]) -> Float[np.ndarray, "h w"]:
    """Along the rows. Set against its surroundings, a faint edge counts too, and a point at random gains nothing."""
    change = np.abs(np.gradient(color, axis=1)).max(-1)
    contrast = change / (change + 2 * cv2.blur(change, (9, 9)) + _NOISE)
    widened = cv2.dilate(contrast, np.ones((1, 3)))
    return widened - cv2.blur(widened, (11, 1))


def _outlines(frame: Frame) -> list[Outlines]:
    scale = _SIDE / max(frame.camera.width, frame.camera.height)
    size = round(scale * frame.camera.width), round(scale * frame.camera.height)
    if frame.color is None or min(*size, *frame.depth.shape) < _SIDE / 4:
        return []
    color = resize_smooth(frame.color, *size).astype(np.float32)
    depth = resize_nearest(frame.depth, *size)
    found = []
    for jumps, edges in ((_jumps(depth), _edges(color)), (_jumps(depth.T).T, _edges(color.swapaxes(0, 1)).T)):
        points = np.argwhere(jumps)[:, ::-1] - (np.array(size) - 1) / 2
        found.append(Outlines(points[:: 1 + len(points) // _MOST_POINTS], edges))
    return found


def _met(outlines: Outlines, zoom: float) -> Float[np.ndarray, "shifts points"]:
    """The edge that each point lands on; NaN outside the image."""
    height, width = outlines.edges.shape
    zoomed = np.rint(zoom * outlines.points + ((width - 1) / 2, (height - 1) / 2)).astype(int)
    column, row = np.moveaxis(zoomed + _SHIFTS[:, None], -1, 0)
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    return np.where(inside, outlines.edges[row * inside, column * inside], np.nan)


def _fit(outlines: Sequence[Outlines], zoom: float) -> Float[np.ndarray, "shifts"]:
    """A sum whose spread by chance does not depend on how many points stay within the image."""
    met = np.hstack([_met(one, zoom) for one in outlines])
    return np.nansum(met, -1) / np.sqrt(np.maximum(np.isfinite(met).sum(-1), _LEAST_POINTS))


def _better_zoom(frames: Sequence[Frame]) -> float | None:
    """That of a fit that is beyond chance, and far better than any that is about as the frames are."""
    outlines = [one for frame in frames for one in _outlines(frame)]
    if sum(len(one.points) for one in outlines) < _LEAST_POINTS:
        return None
    fits = np.array([_fit(outlines, zoom) for zoom in _ZOOMS])
    is_clear = fits.max() > max(_BEYOND_CHANCE * fits.std(), _CLEARLY_BETTER * fits[_IS_NEAR].max())
    return float(_ZOOMS[fits.max(-1).argmax()]) if is_clear else None


def check_edges(frames: Sequence[Frame], place: Path, was_aligned: bool) -> None:
    if (zoom := _better_zoom(frames)) is None:
        return
    evidence = f"{place}: the depth's outlines meet the colour's edges only if shifted and zoomed by {zoom:.2f}"
    if was_aligned:
        raise InputError(
            f"{evidence}, although it was aligned by its calibration; "
            "check the direction of the extrinsics, or pass --alignment done if it was aligned before"
        )
    raise InputError(
        f"{evidence}, so it seems to come from another camera; to align it, "
        "pass --intrinsics, --depth-intrinsics and --extrinsics"
    )
