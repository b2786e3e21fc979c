"""A camera as a file states it, and the image size that it then holds for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.checks import check_camera, is_same_view, suits
from sphere_normals.io.names import Role

type Shape = tuple[int, ...]  # Height and width.


def pinhole(fx: float, fy: float, cx: float, cy: float) -> Float[np.ndarray, "3 3"]:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Calibration:
    name: str  # Of its source, for messages.
    matrix: Float[np.ndarray, "3 3"]
    size: tuple[int, int] | None = None  # Width and height, if stated.
    distortion: Float[np.ndarray, "8"] | None = None
    units_per_metre: float | None = None  # Of integer depth, if stated.
    role: Role | None = None
    usual_shapes: tuple[Shape, ...] = ()  # That it may be for, besides those of the images at hand.

    def shifted(self, right: float, down: float) -> Calibration:
        """With the principal point moved."""
        return replace(self, matrix=self.matrix + np.array([[0, 0, right], [0, 0, down], [0, 0, 0]]))

    @property
    def is_normalised(self) -> bool:
        return bool(((self.matrix[:2, 2] > 0) & (self.matrix[:2, 2] < 1) & (self.matrix.diagonal()[:2] < 10)).all())

    def camera(self, shapes: Sequence[Shape]) -> Camera:
        """The camera at its stated size; else at the first shape that it suits; else, for a crop, at the first."""
        height, width = shapes[0]
        if self.is_normalised:
            matrix = self.matrix * [[width], [height], [1]] - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
            if abs(matrix[0, 0] - matrix[1, 1]) > 0.1 * matrix[0, 0]:
                raise InputError(f"{self.name}: normalised, but not by the image's width and height; give it in pixels")
        elif self.size:
            matrix, (width, height) = self.matrix, self.size
            if not any(is_same_view(shape, (height, width)) for shape in shapes):
                image = f"{shapes[0][1]}x{shapes[0][0]}"
                raise InputError(f"{self.name}: a calibration for {width}x{height} cannot hold for an image of {image}")
        else:
            matrix = self.matrix
            height, width = next((shape for shape in (*shapes, *self.usual_shapes) if suits(matrix, shape)), shapes[0])

        with np.errstate(over="ignore"):  # What overflows is refused as not finite.
            lens = None if self.distortion is None else self.distortion.astype(np.float32)
            camera = Camera(matrix.astype(np.float32), width, height, lens)
        check_camera(self.name, camera)
        # A crop moves the principal point anywhere, but a resize scales both its coordinates alike.
        across, down = (2 * matrix[:2, 2] + 1) / (width, height)
        if min(width, height) >= 64 and not 0.8 < across < 1.25 and abs(across - down) < 0.15 * across:
            raise InputError(
                f"{self.name}: the principal point suits an image about {across * width:.0f} wide, not {width}; "
                "scale fx, fy, cx and cy to the image"
            )
        return camera
