"""Pictures for people, in the paper's colours."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.models.pipeline import Prediction

Picture = UInt8[np.ndarray, "h w 3"]
_PANEL_SIDE = 480
_ERROR_RANGE_DEG = 30


def normals_picture(normals: Float[np.ndarray, "h w 3"]) -> Picture:
    """Red for left, green for up, blue for towards the camera."""
    return np.round(127.5 * (1 - normals)).astype(np.uint8)


def _colorized(values: Float[np.ndarray, "h w"], colormap: int) -> Picture:
    return cv2.applyColorMap(np.round(255 * values.clip(0, 1)).astype(np.uint8), colormap)[..., ::-1]


def depth_picture(depth: Float[np.ndarray, "h w"], near: float, far: float) -> Picture:
    """Blue for near, red for far, black for holes."""
    share = ((depth - near) / max(far - near, 1e-6)).clip(0, 1)
    return _colorized(0.08 + 0.86 * share, cv2.COLORMAP_TURBO) * (depth > 0)[..., None]


def _titled(picture: Picture, title: str) -> Picture:
    panel = np.pad(picture, ((30, 0), (2, 2), (0, 0)), constant_values=24)
    return cv2.putText(panel, title, (8, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (235, 235, 235), 1, cv2.LINE_AA)


def preview(color: Picture | None, depth: Float[np.ndarray, "h w"], prediction: Prediction) -> Picture:
    """Colour, raw depth, normals, completed depth and expected error, side by side."""
    height, width = prediction.depth.shape
    size = [max(round(side * _PANEL_SIDE / max(height, width)), 1) for side in (width, height)]

    def fitted(image: object, interpolation: int = cv2.INTER_AREA) -> np.ndarray:
        return cv2.resize(np.asarray(image), size, interpolation=interpolation)

    raw, completed = (fitted(image, cv2.INTER_NEAREST_EXACT) for image in (depth, prediction.depth))
    near, far = np.percentile(completed, (1, 97))
    error = fitted(prediction.expected_error_deg) / _ERROR_RANGE_DEG
    panels = {
        "colour": np.zeros((*raw.shape, 3), np.uint8) if color is None else fitted(color),
        "raw depth": depth_picture(raw, near, far),
        "normals": normals_picture(fitted(prediction.normals)),
        f"completed depth, {near:.1f} to {far:.1f} m": depth_picture(completed, near, far),
        f"expected error, 0 to {_ERROR_RANGE_DEG} degrees": _colorized(error, cv2.COLORMAP_INFERNO),
    }
    return np.hstack([_titled(panel, title) for title, panel in panels.items()])
