"""A scene's surface as coloured triangles."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8


class Mesh(NamedTuple):
    vertices: Float[np.ndarray, "n 3"]  # Metres.
    normals: Float[np.ndarray, "n 3"]
    colors: UInt8[np.ndarray, "n 3"]
    triangles: Int[np.ndarray, "m 3"]  # Anticlockwise from the side that was seen.

    def keeping(self, is_kept: Bool[np.ndarray, "n"]) -> Mesh:
        """The triangles whose corners are all kept, and no vertex that they do not use."""
        triangles = self.triangles[is_kept[self.triangles].all(1)]
        is_used = np.bincount(triangles.ravel(), minlength=len(is_kept)) > 0
        new_number = is_used.cumsum(dtype=np.int32) - 1
        return Mesh(self.vertices[is_used], self.normals[is_used], self.colors[is_used], new_number[triangles])
