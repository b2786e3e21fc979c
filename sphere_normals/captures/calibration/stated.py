"""A camera as a file states it, and the image size that it then holds for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_camera, check_principal_point, is_off_centre, is_same_view, suits
from sphere_normals.io.names import Role

ARKIT_SIZE = Size(1920, 1440)  # Of the image that a phone's calibration is for, whatever was saved.
_MOST_STRETCH = 1.25  # Of fx against fy.
_LEAST_FOCAL_PIXELS = 10  # A smaller focal length is in units of the image's side.
_SQUARE_PIXELS = 0.1  # The share by which fx and fy may differ, once they are in pixels.


def pinhole(fx: float, fy: float, cx: float, cy: float) -> Float[np.ndarray, "3 3"]:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Calibration:
    name: str  # Of its source, for messages.
    matrix: Float[np.ndarray, "3 3"]
    size: Size | None = None  # If stated.
    distortion: Float[np.ndarray, "8"] | None = None
    units_per_metre: float | None = None  # Of integer depth, if stated.
    role: Role | None = None
    usual_sizes: tuple[Size, ...] = ()  # That it may be for, besides those of the images at hand.
    form: str = ""  # The reader that found it.
    lens_fault: str = ""  # Why the lens cannot be modelled. That matters only if the camera is used, and raw.
    rectified: Float[np.ndarray, "3 3"] | None = None  # The matrix of rectified images, if it is another.

    def shifted(self, right: float, down: float) -> Calibration:
        """With the principal point moved."""
        shift = np.array([[0, 0, right], [0, 0, down], [0, 0, 0]])
        rectified = None if self.rectified is None else self.rectified + shift
        return replace(self, matrix=self.matrix + shift, rectified=rectified)

    @property
    def rectifying_matters(self) -> bool:
        return self.distortion is not None or self.rectified is not None or bool(self.lens_fault)

    def for_rectified(self) -> Calibration:
        """Rectifying keeps the matrix unless the file states another. It never keeps that of a fisheye."""
        if self.rectified is None:
            return replace(self, distortion=None)
        return replace(self, matrix=self.rectified, distortion=None, lens_fault="", rectified=None)

    @property
    def is_normalised(self) -> bool:
        return bool(
            (
                (self.matrix[:2, 2] > 0) & (self.matrix[:2, 2] < 1) & (self.matrix.diagonal()[:2] < _LEAST_FOCAL_PIXELS)
            ).all()
        )

    @property
    def looks_like_one(self) -> bool:
        """Unlike a rotation, or four numbers at random."""
        is_triangular = not np.tril(self.matrix, -1).any() and self.matrix[2, 2] == 1
        return bool(is_triangular and (self.is_normalised or self.matrix.diagonal()[:2].min() > _LEAST_FOCAL_PIXELS))

    def may_be_for(self, size: Size) -> bool:
        """Whether it holds, as it stands, for images of this size."""
        if self.size:
            return self.size == size
        return self.is_normalised or suits(self.matrix, size)

    def _own_size(self, sizes: Sequence[Size]) -> Size:
        """The stated one; else the first that it suits; else, as for a crop, the first."""
        if self.is_normalised:
            return sizes[0]
        if not self.size:
            return next((size for size in (*sizes, *self.usual_sizes) if suits(self.matrix, size)), sizes[0])
        if not any(is_same_view(size, self.size) for size in sizes):
            raise InputError(f"{self.name}: a calibration for {self.size} cannot hold for an image of {sizes[0]}")
        return self.size

    def camera(self, sizes: Sequence[Size]) -> Camera:
        """The camera at the size that it was calibrated at, for images of the given sizes."""
        if self.lens_fault:
            raise InputError(
                f"{self.name}: {self.lens_fault} cannot be modelled; "
                "undistort the images, and pass the camera of the result with --intrinsics"
            )
        with np.errstate(all="ignore"):  # What overflows is refused as not finite.
            size = self._own_size(sizes)
            matrix = self._in_pixels(*size) if self.is_normalised else self.matrix
            lens = None if self.distortion is None else self.distortion.astype(np.float32)
            camera = Camera(matrix.astype(np.float32), size.width, size.height, lens)
        check_camera(self.name, camera)
        _check_fit(self.name, matrix, size)
        return camera

    def _in_pixels(self, width: int, height: int) -> Float[np.ndarray, "3 3"]:
        matrix = self.matrix * [[width], [height], [1]] - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
        if abs(matrix[0, 0] - matrix[1, 1]) > _SQUARE_PIXELS * matrix[0, 0]:
            raise InputError(f"{self.name}: normalised, but not by the image's width and height; give it in pixels")
        return matrix


def _check_fit(name: str, matrix: Float[np.ndarray, "3 3"], size: Size) -> None:
    """A matrix that is off centre may be a crop's, but not if its pixels are stretched too."""
    (fx, _, cx), (_, fy, cy), _ = matrix
    if is_off_centre(matrix, size) and not 1 / _MOST_STRETCH < fx / fy < _MOST_STRETCH:
        raise InputError(
            f"{name}: fx {fx:g}, fy {fy:g}, cx {cx:g} and cy {cy:g} suit no camera of {size}; "
            "if they are in another order, name them in a header"
        )
    check_principal_point(name, matrix, size, "state the width and height that it was calibrated at")
