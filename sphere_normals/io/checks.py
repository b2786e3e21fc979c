"""Refusals of frames and cameras that cannot be right."""

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera

MAX_PIXELS, MAX_SIDE = 4096 * 4096, 8192


def check_size(name: object, height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise InputError(f"{name}: {width}x{height} is outside the limit of {MAX_PIXELS:,} pixels, {MAX_SIDE} a side")


def is_same_view(shape: tuple[int, ...], other_shape: tuple[int, ...]) -> bool:
    """Two sizes of one view have one aspect ratio, up to rounding."""
    (height, width), (other_height, other_width) = shape, other_shape
    slack = 0.01 + 0.5 / max(min(*shape, *other_shape), 10)
    return abs(width * other_height - height * other_width) <= slack * height * other_width


def check_same_view(name: object, shape: tuple[int, ...], other: object, other_shape: tuple[int, ...]) -> None:
    if not is_same_view(shape, other_shape):
        raise InputError(
            f"{name} is {shape[1]}x{shape[0]} and {other} is {other_shape[1]}x{other_shape[0]}: they are not the same "
            "view; to align depth to colour, pass --intrinsics, --depth-intrinsics and --extrinsics"
        )


def suits(matrix: Float[np.ndarray, "... 3 3"], shape: tuple[int, ...]) -> bool:
    """Whether the principal point lies near the middle of an image of this shape."""
    return bool((np.abs((2 * matrix[..., :2, 2] + 1) / shape[::-1] - 1) < 0.15).all())


def check_camera(name: object, camera: Camera) -> None:
    """Refuses matrices that are transposed, normalised or empty."""
    size = np.array([camera.width, camera.height])
    for matrix in np.asarray(camera.matrix).reshape(-1, 3, 3):
        focal = matrix.diagonal()[:2]
        if not np.isfinite(matrix).all() or (focal <= 0).any():
            raise InputError(f"{name}: the focal lengths must be positive, and every entry finite")
        if matrix[1, 0] or not np.allclose(matrix[2], (0, 0, 1)):
            raise InputError(f"{name}: not of the form [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?")
        if (focal < size / 20).any():
            raise InputError(f"{name}: a focal length of {focal[0]:g} is not in pixels; is the matrix normalised?")
    if camera.distortion is not None and (
        camera.distortion.shape[-1:] not in ((4,), (5,), (8,)) or not np.isfinite(np.asarray(camera.distortion)).all()
    ):
        raise InputError(f"{name}: lens distortion must be 4, 5 or 8 finite coefficients, in OpenCV's order")
