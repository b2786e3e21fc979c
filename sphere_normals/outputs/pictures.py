"""Pictures for people, in the paper's colours."""

from typing import Any

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.io.images import resize_nearest, resize_smooth

type Picture = UInt8[np.ndarray, "h w 3"]
_PANEL_SIDE = 480
_DEPTH_PERCENTILES = (1, 97)  # The ends of a depth scale, which a far window must not stretch.
_FURTHEST = 5  # In median depths. Some sensors report junk at their greatest range, on many pixels.
ERROR_RANGE_DEG = 30  # The largest angle that the papers count as right.
DEPTH_ERROR_RANGE = 0.05  # Of the depth. Beyond that, a point is of little use.

# ColorBrewer's RdYlBu, reversed. Neither end is black or grey, which stand for holes, and it suits the colour-blind.
_GOOD_TO_BAD = np.array([(69, 117, 180), (145, 191, 219), (255, 255, 191), (252, 141, 89), (215, 48, 39)])
_TOWARDS_LAMP = np.array([-0.48, -0.64, -0.6])  # Left, above and behind the eye, so that a box's faces all differ.

# Hues step by the golden angle, so that classes with near numbers differ. Unlabelled is black.
_HUES = np.array(
    [[(111 * label % 180, 150 + 50 * (label % 3), 255 - 70 * (label % 2)) for label in range(41)]], np.uint8
)
CLASS_COLORS = cv2.cvtColor(_HUES, cv2.COLOR_HSV2RGB)[0] * (np.arange(41) > 0)[:, None]


def normals_picture(normals: Float[np.ndarray, "h w 3"]) -> Picture:
    """Red for left, green for up, blue for towards the camera."""
    return np.round(127.5 * (1 - normals)).astype(np.uint8)


def shaded_picture(normals: Float[np.ndarray, "*shape 3"]) -> UInt8[np.ndarray, "*shape 3"]:
    """Plain grey under one lamp, which shows every bump. What faces away is dim, not black."""
    brightness = np.round(150 + 90 * normals @ _TOWARDS_LAMP).astype(np.uint8)
    return np.stack([brightness] * 3, -1)


def _levels(shares: Float[np.ndarray, "h w"]) -> UInt8[np.ndarray, "h w"]:
    """What is not a number takes the highest level."""
    return np.round(255 * np.nan_to_num(shares.clip(0, 1), nan=1)).astype(np.uint8)


def _good_to_bad(shares: Float[np.ndarray, "h w"]) -> Picture:
    stops = np.linspace(0, 255, len(_GOOD_TO_BAD))
    channels = [np.interp(np.arange(256), stops, channel) for channel in _GOOD_TO_BAD.T]
    return np.stack(channels, -1).astype(np.uint8)[_levels(shares)]


def depth_range(depth: Float[np.ndarray, "h w"]) -> tuple[float, float]:
    """The near and the far end of a scale, for a map that is not all holes."""
    measured = depth[depth > 0]
    near, far = np.percentile(measured, _DEPTH_PERCENTILES).tolist()
    return near, min(far, _FURTHEST * float(np.median(measured)))


def depth_picture(depth: Float[np.ndarray, "h w"], near: float, far: float) -> Picture:
    """Blue for near, red for far, black for holes."""
    share = ((depth - near) / max(far - near, 1e-6)).clip(0, 1)
    levels = _levels(0.08 + 0.86 * share)  # The map's own ends are nearly black.
    return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1] * (depth > 0)[..., None]


def _titled(picture: Picture, title: str) -> Picture:
    panel = np.pad(picture, ((30, 0), (2, 2), (0, 0)), constant_values=24)
    return cv2.putText(panel, title, (8, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235, 235, 235), 1, cv2.LINE_AA)


def error_picture(degrees: Float[np.ndarray, "h w"]) -> Picture:
    """Blue for none, red for `ERROR_RANGE_DEG` or more."""
    return _good_to_bad(degrees / ERROR_RANGE_DEG)


def depth_error_picture(metres: Float[np.ndarray, "h w"], depth: Float[np.ndarray, "h w"]) -> Picture:
    return _good_to_bad(metres / (DEPTH_ERROR_RANGE * depth.clip(1e-6)))


def boundaries_picture(chance: Float[np.ndarray, "h w"]) -> Picture:
    """Dark lines on white."""
    return np.dstack([np.round(255 * (1 - chance)).astype(np.uint8)] * 3)


def task_picture(task: str, answer: np.ndarray) -> Picture:
    """Of what a colour-only network gives."""
    if task == "segmentation":
        return CLASS_COLORS[answer]
    return normals_picture(answer) if task == "normals" else boundaries_picture(answer)


def panel_size(shape: tuple[int, ...], side: int = _PANEL_SIDE) -> tuple[int, int]:
    """The width and height at which the longer side is `side`."""
    height, width = shape[:2]
    return max(round(width * side / max(height, width)), 1), max(round(height * side / max(height, width)), 1)


def side_by_side(panels: dict[str, Picture]) -> Picture:
    """Under their titles, at the aspect of the first."""
    size = panel_size(next(iter(panels.values())).shape)
    return np.hstack([_titled(resize_smooth(panel, *size), title) for title, panel in panels.items()])


def preview(color: Picture | None, depth: Float[np.ndarray, "h w"], prediction: Any) -> Picture:
    """Colour, raw depth, normals, completed depth and expected error of a `Prediction`."""
    size = panel_size(prediction.depth.shape)
    raw, completed = resize_nearest(depth, *size), resize_nearest(prediction.depth, *size)
    near, far = np.percentile(completed, _DEPTH_PERCENTILES)
    error = resize_smooth(prediction.expected_error_deg, *size)
    panels = {
        "colour": np.zeros((*raw.shape, 3), np.uint8) if color is None else color,
        "raw depth": depth_picture(raw, near, far),
        "normals": normals_picture(resize_smooth(prediction.normals, *size)),
        f"completed depth, {near:.1f} to {far:.1f} m": depth_picture(completed, near, far),
        f"expected error, 0 (blue) to {ERROR_RANGE_DEG} degrees (red)": error_picture(error),
    }
    return side_by_side(panels)
