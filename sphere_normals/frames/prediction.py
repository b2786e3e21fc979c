"""What the RGB-D network says of a frame."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

# What any method says of one frame: fields of `Prediction` by their names, or "segmentation", or "boundaries".
type Maps = dict[str, np.ndarray]


class Prediction[Image: Array | np.ndarray = np.ndarray](NamedTuple):
    """On the colour image's grid, or without colour on the depth's. Axes: x right, y down, z forward."""

    normals: Float[Image, "*batch h w 3"]
    """Unit vectors that face the camera."""
    depth: Float[Image, "*batch h w"]
    """Denoised and completed, in metres. All 0 if the frame has no measurement, since its scale is then unknown."""
    confidence: Float[Image, "*batch h w"]
    """Trust in the sensor's depth, 0 to 1."""
    expected_error_deg: Float[Image, "*batch h w"]
    """The mean angle by which such a normal is off."""
    measured: Bool[Image, "*batch h w"]
    """Where the sensor had a value. The rest is inferred."""
    doubtful_share: Float[Image, "*batch"]
    """The share of positions whose features CGSA repaired, at its finest scale."""
    expected_depth_error: Float[Image, "*batch h w"]
    """The mean distance, in metres, by which such a depth is off. Infinite if the frame has no measurement, and NaN
    from weights that were stored before there was such an estimate."""
