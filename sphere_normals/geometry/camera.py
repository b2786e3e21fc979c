"""The pinhole camera with lens distortion. Pixel centres lie at integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sphere_normals.geometry.lens import COEFFICIENTS, distort, undistort
from sphere_normals.geometry.sizes import Size
from sphere_normals.geometry.vector import Vec3


class Rays(NamedTuple):
    """Each pixel's ray, scaled to z = 1, and how it changes one pixel to the right and one pixel down."""

    direction: Vec3
    right: Vec3
    down: Vec3


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Camera:
    """Intrinsics and the image size that they hold for. `matrix` and `distortion` may have batch axes.

    `distortion` is OpenCV's (k1, k2, p1, p2[, k3[, k4, k5, k6]]).
    """

    matrix: Float[Array | np.ndarray, "*batch 3 3"]
    width: int = field(metadata={"static": True})
    height: int = field(metadata={"static": True})
    distortion: Float[Array | np.ndarray, "*batch coefficients"] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.matrix, np.ndarray | list | tuple) and np.shape(self.matrix) == (9,):
            # Row by row, as ROS's CameraInfo has it.
            object.__setattr__(self, "matrix", np.reshape(self.matrix, (3, 3)))

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @staticmethod
    def from_field_of_view(fov_deg: float, width: int, height: int) -> Camera:
        """A centred camera with square pixels that sees `fov_deg` along the image's longer side."""
        focal = max(width, height) / 2 / math.tan(math.radians(fov_deg) / 2)
        matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]], np.float32)
        return Camera(matrix, width, height)

    def coefficients(self) -> Float[np.ndarray, "8"]:
        """One camera's distortion at full length, so that any cameras can be stacked."""
        known = np.asarray(() if self.distortion is None else self.distortion, np.float32)
        return np.pad(known, (0, COEFFICIENTS - len(known)))

    def scaled(self, x: float, y: float, width: int, height: int) -> Camera:
        """The camera of the image magnified by (x, y) about its top left corner, then cut or padded to a size."""
        gain = np.array([[x], [y], [1]], np.float32)
        shift = np.array([[0, 0, (x - 1) / 2], [0, 0, (y - 1) / 2], [0, 0, 0]], np.float32)
        return replace(self, matrix=self.matrix * gain + shift, width=width, height=height)

    def resized(self, width: int, height: int) -> Camera:
        """The camera of the same view at another size."""
        return self.scaled(width / self.width, height / self.height, width, height)

    def for_shape(self, shape: Sequence[int]) -> Camera:
        """The camera of the same view, for an array of the shape (rows, columns, ...)."""
        return self.resized(*Size.of(shape))

    def cropped(self, left: int, top: int, width: int, height: int) -> Camera:
        """The camera of `image[top : top + height, left : left + width]`."""
        shift = np.array([[0, 0, left], [0, 0, top], [0, 0, 0]], np.float32)
        return replace(self, matrix=self.matrix - shift, width=width, height=height)

    def unproject(self, column: Float[Array, "#h #w"], row: Float[Array, "#h #w"]) -> Vec3:
        """The rays through the given pixel positions, scaled to z = 1, of shape (*batch, h, w)."""
        k = jnp.asarray(self.matrix)[..., None, None]
        y = (row - k[..., 1, 2, :, :]) / k[..., 1, 1, :, :]
        x = (column - k[..., 0, 2, :, :] - k[..., 0, 1, :, :] * y) / k[..., 0, 0, :, :]
        x, y = jnp.broadcast_arrays(x, y)
        if self.distortion is not None:
            x, y = undistort(x, y, jnp.asarray(self.distortion))
        return Vec3(x, y, jnp.ones_like(x))

    def project(self, points: Vec3) -> tuple[Array, Array]:
        """The column and the row at which each point appears, for a camera without batch axes."""
        x, y = (part / jnp.maximum(points.z, 1e-6) for part in points.parts[:2])
        if self.distortion is not None:
            x, y = distort(x, y, jnp.asarray(self.distortion))
        k = self.matrix
        return k[0, 0] * x + k[0, 1] * y + k[0, 2], k[1, 1] * y + k[1, 2]

    def pixels(self) -> tuple[Float[Array, "1 w"], Float[Array, "h 1"]]:
        return jnp.arange(self.width, dtype=jnp.float32)[None], jnp.arange(self.height, dtype=jnp.float32)[:, None]

    def rays(self) -> Rays:
        column, row = self.pixels()
        direction, right = jax.jvp(self.unproject, (column, row), (jnp.ones_like(column), jnp.zeros_like(row)))
        _, down = jax.jvp(self.unproject, (column, row), (jnp.zeros_like(column), jnp.ones_like(row)))
        return Rays(direction, right, down)
