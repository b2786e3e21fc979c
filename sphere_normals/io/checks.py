"""Refusals of frames and cameras that cannot be right."""

import numpy as np
from jaxtyping import Float

from sphere_normals.errors import InputError
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import STANDARD_SIZES, Size

MAX_PIXELS = 4096 * 4096
MAX_SIDE = 8192
# Units a metre: of metres, centimetres, KITTI, millimetres, Matterport3D and the L515, TUM, Replica, and the D405.
KNOWN_UNITS = (1, 100, 256, 1000, 4000, 5000, 6553.5, 10000)
FARTHEST_SENSOR_METRES = 30  # Of the median. Integers come from sensors.
FARTHEST_SCENE_METRES = 100  # Floats may show a street. In millimetres that is nearer than sensors measure.
_NEAREST_METRES = 0.05  # No depth camera measures so near.
_USUAL_METRES = (0.2, 12)
_SMALLEST_JUDGED_SIDE = 64  # Smaller images are patches.
_CENTRED = 0.05  # A lens is mounted within this share of half a side from its sensor's middle.
_NEAR_MIDDLE = 0.15  # Likewise, with room for a rough calibration or a slight crop.
_CLEAR_FACTOR = 1.25  # A principal point that is off by less is no evidence of another resolution.
_ASPECT_SLACK = 0.01  # Besides half a pixel of rounding.
_SMALLEST_ROUNDED_SIDE = 10  # Half a pixel of a shorter side would excuse almost any aspect.
_LEAST_FOCAL_SHARE = 1 / 20  # Of a side. It would make a view of 169°.
_ALIGN_BY_OPTIONS = "to align depth to colour, pass --intrinsics, --depth-intrinsics and --extrinsics"


def check_size(name: object, size: Size) -> None:
    if min(size) < 1 or size.pixels > MAX_PIXELS or max(size) > MAX_SIDE:
        raise InputError(f"{name}: {size} is outside the limit of {MAX_PIXELS:,} pixels, {MAX_SIDE} a side")


def is_same_view(size: Size, other: Size) -> bool:
    """Two sizes of one view have one aspect ratio, up to rounding."""
    slack = _ASPECT_SLACK + 0.5 / max(min(*size, *other), _SMALLEST_ROUNDED_SIDE)
    return abs(size.width * other.height - size.height * other.width) <= slack * size.height * other.width


def check_same_view(name: object, size: Size, other: object, other_size: Size, advice: str = _ALIGN_BY_OPTIONS) -> None:
    if not is_same_view(size, other_size):
        raise InputError(f"{name} is {size} and {other} is {other_size}: they are not the same view; {advice}")


def suits(matrix: Float[np.ndarray, "... 3 3"], size: Size) -> bool:
    """Whether the principal point lies near the middle of an image of this size."""
    return bool((np.abs((2 * matrix[..., :2, 2] + 1) / size - 1) < _NEAR_MIDDLE).all())


def check_camera(name: object, camera: Camera) -> None:
    """Refuses matrices that are transposed, normalised or empty."""
    for matrix in np.asarray(camera.matrix).reshape(-1, 3, 3):
        focal = matrix.diagonal()[:2]
        if not np.isfinite(matrix).all() or (focal <= 0).any():
            raise InputError(f"{name}: the focal lengths must be positive, and every entry finite")
        if matrix[1, 0] or not np.allclose(matrix[2], (0, 0, 1)):
            raise InputError(f"{name}: not of the form [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?")
        if (focal < _LEAST_FOCAL_SHARE * np.array(camera.size)).any():
            raise InputError(f"{name}: a focal length of {focal[0]:g} is not in pixels; is the matrix normalised?")
    if camera.distortion is not None and (
        camera.distortion.shape[-1:] not in ((4,), (5,), (8,)) or not np.isfinite(np.asarray(camera.distortion)).all()
    ):
        raise InputError(f"{name}: lens distortion must be 4, 5 or 8 finite coefficients, in OpenCV's order")


def is_off_centre(matrix: Float[np.ndarray, "3 3"], size: Size) -> bool:
    return min(size) >= _SMALLEST_JUDGED_SIDE and not suits(matrix, size)


def check_principal_point(name: object, matrix: Float[np.ndarray, "3 3"], size: Size, advice: str) -> None:
    """Refuses a matrix that was made for another size. A crop moves the principal point anywhere, so it takes more.

    Either both its coordinates are off by one factor, or it is the middle of one standard size and the image another.
    """
    if not is_off_centre(matrix, size):
        return
    suited = 2 * matrix[:2, 2] + 1
    turned = Size(width=size.height, height=size.width)
    if not is_same_view(size, turned) and np.allclose(suited, turned, rtol=_CENTRED):
        raise InputError(
            f"{name}: the principal point suits an image of {turned}; were the images turned? If not, {advice}"
        )
    across, down = suited / size
    is_scaled = not 1 / _CLEAR_FACTOR < across < _CLEAR_FACTOR and abs(across - down) < _NEAR_MIDDLE * across
    is_centre = (np.abs(suited / list(STANDARD_SIZES) - 1) < _CENTRED).all(1).any()
    if is_scaled or (is_centre and size in STANDARD_SIZES):
        raise InputError(
            f"{name}: the principal point suits an image about {suited[0]:.0f} wide and {suited[1]:.0f} high, "
            f"not {size}; {advice}"
        )


def check_median_depth(name: object, median: float, units_per_metre: float, are_counts: bool, option: str) -> None:
    """Refuses a unit that puts the scene where no camera measures. `median` is in that unit."""
    metres = median / units_per_metre
    if _NEAREST_METRES < metres < (FARTHEST_SENSOR_METRES if are_counts else FARTHEST_SCENE_METRES):
        return
    near, far = _USUAL_METRES
    offers = [f"{known:g} gives {median / known:.3g} m" for known in KNOWN_UNITS if near < median / known < far]
    hint = f" ({', '.join(offers)})" if offers else ""
    raise InputError(
        f"{name}: at {units_per_metre:g} a metre, the median depth is {metres:.4g} m; "
        f"pass the camera's own {option}{hint}"
    )
