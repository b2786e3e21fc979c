"""Gravity from a scene's own floors and table tops."""

import numpy as np
from jaxtyping import Float

_CONES_DEG = (25, 12, 6, 3)  # Each round looks nearer to the last one's answer.
_LEAST_SHARE = 0.02  # Of the surface, which must be level for it to be believed.


def levelled(rough_up: Float[np.ndarray, "3"], normals: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "3"]:
    """The commonest normal near `rough_up`, by mean shift; or that itself, if there is none."""
    up = rough_up
    for cone in _CONES_DEG:
        is_near = normals @ up > np.cos(np.radians(cone))
        if is_near.mean() < _LEAST_SHARE:
            return rough_up
        up = normals[is_near].mean(0, float)
        up /= np.linalg.norm(up)
    return up
