"""OpenCV's normals tuned for depth cameras: FALS over 7x7, after a bilateral filter over 21x21."""

from collections.abc import Callable

import cv2
import numpy as np
from jaxtyping import Float
from scipy.ndimage import distance_transform_edt


def opencv_normals(matrix: Float[np.ndarray, "3 3"], height: int, width: int) -> Callable[[np.ndarray], np.ndarray]:
    """The estimator for one camera. Each hole takes the normal of the nearest measured pixel."""
    matrix = matrix.astype(np.float32)
    fals = cv2.RgbdNormals_create(height, width, cv2.CV_32F, matrix, 7)

    def normals(depth: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w 3"]:
        nearest = tuple(distance_transform_edt(depth == 0, return_distances=False, return_indices=True))
        return fals.apply(cv2.depthTo3d(cv2.bilateralFilter(depth[nearest], 21, 0.07, 7), matrix))[..., :3][nearest]

    return normals
