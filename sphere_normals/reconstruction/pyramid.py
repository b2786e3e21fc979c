"""A frame at a few low resolutions, as alignment takes it."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from sphere_normals.reconstruction.scan import Scan, step_for

_FINEST_PIXELS = 160 * 120
_HALVINGS = 2
_WORST_ERROR = 0.015  # Expected, as a share of the depth. Worse pixels are left out.
_BLACK = 10.0  # Of 255. Added before the logarithm, to quieten dark pixels.
_SHADING_PIXELS = 3.0  # A slope that lasts so far is shading, which on a glossy floor moves with the camera.
FAINT_TEXTURE = 0.01  # The least slope of brightness, for each pixel of the finest grid, that is more than noise.
_FAINT_GROWTH = 1.5  # With each halving.
_OUTLINE = 0.08  # A step in depth, as a share of it, that no slanted surface makes within a window of the finest grid.
_BLEED = 5  # That window's side. So far an outline's colour spreads onto what lies behind it.


class Grid(NamedTuple):
    """A frame at one resolution. The flat arrays have every pixel, and depth is 0 at those that are left out."""

    matrix: Float[np.ndarray, "3 3"]
    points: Float[np.ndarray, "3 n"]
    normals: Float[np.ndarray, "3 n"]
    errors: Float[np.ndarray, "n"]
    brightness: Float[np.ndarray, "h w 3"]  # The logarithm, with its slopes across and down.


class Pyramid(NamedTuple):
    grids: list[Grid]  # Finest first.
    depth: float  # The median.


def _brightness(grey: Float[np.ndarray, "h w"], depth: Float[np.ndarray, "h w"], halvings: int) -> np.ndarray:
    """With slopes only at marks that stay on their surface: not on soft gloss, nor just behind an outline."""
    brightness = np.log(grey + _BLACK)
    slopes = np.dstack([cv2.Sobel(brightness, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))])
    sharp = slopes - cv2.GaussianBlur(slopes, (0, 0), _SHADING_PIXELS)
    is_marked = np.linalg.norm(sharp, axis=-1) > FAINT_TEXTURE * _FAINT_GROWTH**halvings
    nearest = cv2.erode(np.where(depth > 0, depth, np.inf), np.ones((_BLEED, _BLEED), np.uint8))
    is_behind = depth > (1 + _OUTLINE * 2**halvings) * nearest
    return np.dstack([brightness, slopes * (is_marked & ~is_behind)[..., None]])


def _grid(scan: Scan, grey: Float[np.ndarray, "h w"], halvings: int) -> Grid:
    is_usable = scan.is_measured & (scan.expected_depth_error < _WORST_ERROR * scan.depth)
    return Grid(
        matrix=scan.matrix,
        points=(scan.rays() * scan.depth * is_usable).reshape(3, -1),
        normals=np.ascontiguousarray(scan.normals.reshape(-1, 3).T),
        errors=np.where(is_usable, scan.expected_depth_error, 0).ravel(),
        brightness=_brightness(grey, scan.depth, halvings),
    )


def pyramid_of(scan: Scan) -> Pyramid:
    finest = step_for(scan.depth.size, _FINEST_PIXELS)
    grey: np.ndarray = cv2.cvtColor(scan.color, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grids: list[Grid] = []
    step = 1
    while len(grids) <= _HALVINGS:
        if step >= finest:
            grids.append(_grid(scan.thinned(step), grey, len(grids)))
        grey = cv2.pyrDown(grey)
        step *= 2
    return Pyramid(grids, scan.typical_depth())
