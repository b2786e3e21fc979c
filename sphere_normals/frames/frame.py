"""One RGB-D frame, as read from a capture."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.geometry.camera import Camera

type Pose = Float[np.ndarray, "4 4"]


class Frame(NamedTuple):
    color: UInt8[np.ndarray, "H W 3"] | None
    depth: Float[np.ndarray, "h w"]  # Metres, in the colour camera's view.
    camera: Camera  # Of the colour image, if there is one.
    world_from_camera: Pose | None
    stem: str
    units_per_metre: float
    median_depth: float
    assumed: list[str]  # What the files did not say.
    is_calibrated: bool = True  # False only for a picture alone, whose camera then says nothing but its size.
    range_limits: Float[np.ndarray, "h w"] | None = None  # -inf and +inf in the holes that are too near or far, else 0.

    @property
    def sensed_depth(self) -> Float[np.ndarray, "h w"]:
        """For a predictor, which must not fill what is out of range as it fills other holes."""
        return self.depth if self.range_limits is None else self.depth + self.range_limits
