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
