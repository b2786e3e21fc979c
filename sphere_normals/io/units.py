"""What the numbers in colour and depth arrays mean. For NumPy and JAX arrays alike."""

import numpy as np
from jax import Array

from sphere_normals.errors import InputError

_SATURATED = 65535  # The largest 16-bit value, which marks a hole.
_WHITE_ROUNDING = 1.001  # Resampled floats may overshoot white a little.
_BACKGROUND = 65504  # Renderers mark it with 1e10 or, in half floats, with this largest one.


def _white(color: np.ndarray | Array) -> int:
    if color.dtype == np.uint16:
        return 65535
    return 255 if color.dtype.kind in "iu" else 1


def color_as_bytes[Image: (np.ndarray, Array)](color: Image) -> Image:
    """Colour on the scale of 0 to 255."""
    return color if color.dtype == np.uint8 else color * (255 / _white(color))


def as_rgb(color: np.ndarray, batch_axes: int = 0) -> np.ndarray:
    """Grey is repeated, and alpha dropped."""
    color = color[..., None] if color.ndim == batch_axes + 2 else color
    channels = color.shape[-1:]
    if channels in ((1,), (2,)):
        return color[..., :1].repeat(3, -1)
    return color[..., :3] if channels == (4,) else color


def check_color_range(name: object, color: np.ndarray) -> None:
    if color.dtype != np.uint8 and not 0 <= color.min() <= color.max() <= _WHITE_ROUNDING * _white(color):
        raise InputError(
            f"{name}: values of type {color.dtype} must lie between 0 and {_white(color)}; pass uint8 for 0 to 255"
        )


def default_units_per_metre(depth: np.ndarray | Array) -> float:
    return 1000.0 if depth.dtype.kind in "iu" else 1.0


def with_range_limits[Image: (np.ndarray, Array)](metres: Image, stored: Image) -> Image:
    """Puts back -inf and +inf, by which ROS and ZED say that a surface is too near or too far to measure."""
    return metres.__array_namespace__().where(abs(stored) == np.inf, stored.astype(np.float32), metres)


def depth_as_metres[Image: (np.ndarray, Array)](
    depth: Image, units_per_metre: float | np.ndarray | Array | None = None
) -> Image:
    """Float32 metres with every kind of hole as 0. By default integers are millimetres and floats metres."""
    if depth.dtype.itemsize == 1:
        raise InputError(f"depth of type {depth.dtype} is a picture of depth, not a measurement")
    stored = depth.astype(np.float32)
    metres = stored / (default_units_per_metre(depth) if units_per_metre is None else units_per_metre)
    # The caller may already have divided it by 1000.
    saturated = (stored == _SATURATED) | (abs(metres - _SATURATED / 1000) < 1e-4)
    return depth.__array_namespace__().where((metres > 0) & (metres < _BACKGROUND) & ~saturated, metres, 0)
