"""Refusals of frames and cameras that cannot be right."""

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import STANDARD_SIZES

MAX_PIXELS, MAX_SIDE = 4096 * 4096, 8192
# Units a metre: of metres, centimetres, KITTI, millimetres, Matterport3D and the L515, TUM, Replica, and the D405.
KNOWN_UNITS = (1, 100, 256, 1000, 4000, 5000, 6553.5, 10000)
FARTHEST_SENSOR_METRES = 30  # Of the median. Integers come from sensors.
FARTHEST_SCENE_METRES = 100  # Floats may show a street. In millimetres that is nearer than sensors measure.
_NEAREST_METRES = 0.05  # No depth camera measures so near.
_USUAL_METRES = (0.2, 12)
_SMALLEST_JUDGED_SIDE = 64  # Smaller images are patches.
_CENTRED = 0.05  # A lens is mounted within this share of half a side from its sensor's middle.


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


def is_off_centre(matrix: Float[np.ndarray, "3 3"], width: int, height: int) -> bool:
    return min(width, height) >= _SMALLEST_JUDGED_SIDE and not suits(matrix, (height, width))


def check_principal_point(name: object, matrix: Float[np.ndarray, "3 3"], width: int, height: int, advice: str) -> None:
    """Refuses a matrix that was made for another size. A crop moves the principal point anywhere, so it takes more.

    Either both its coordinates are off by one factor, or it is the middle of one standard size and the image another.
    """
    if not is_off_centre(matrix, width, height):
        return
    suited = 2 * matrix[:2, 2] + 1
    if not is_same_view((height, width), (width, height)) and np.allclose(suited, (height, width), rtol=_CENTRED):
        raise InputError(
            f"{name}: the principal point suits an image of {height}x{width}; were the images turned? If not, {advice}"
        )
    across, down = suited / (width, height)
    is_scaled = not 0.8 < across < 1.25 and abs(across - down) < 0.15 * across
    is_centre = (np.abs(suited / list(STANDARD_SIZES) - 1) < _CENTRED).all(1).any()
    if is_scaled or (is_centre and (width, height) in STANDARD_SIZES):
        raise InputError(
            f"{name}: the principal point suits an image about {suited[0]:.0f} wide and {suited[1]:.0f} high, "
            f"not {width}x{height}; {advice}"
        )


def check_median_depth(name: object, median: float, units_per_metre: float, are_counts: bool, option: str) -> None:
    """Refuses a unit that puts the scene where no camera measures. `median` is in that unit."""
    metres = median / units_per_metre
    if _NEAREST_METRES < metres < (FARTHEST_SENSOR_METRES if are_counts else FARTHEST_SCENE_METRES):
        return
    near, far = _USUAL_METRES
    offers = [f"{known:g} gives {median / known:.3g} m" for known in KNOWN_UNITS if near < median / known < far]
    raise InputError(
        f"{name}: at {units_per_metre:g} a metre, the median depth is {metres:.4g} m; "
        f"pass the camera's own {option}{f' ({", ".join(offers)})' if offers else ''}"
    )
