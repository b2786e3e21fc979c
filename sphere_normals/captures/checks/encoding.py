"""Whether a depth file's 16 bits are plain depth."""

import contextlib

import numpy as np
from jaxtyping import UInt16

from sphere_normals.captures.depth import read_decoded
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError

type StoredDepth = UInt16[np.ndarray, "h w"]

_LEAST_LEVELS = 32  # With fewer, as on a flat wall, any pattern in the bits may be chance.
_MOSTLY = 0.85  # By chance it is a half of the steps, and a quarter of the levels.
_NO_DISPARITY = 2047  # A Kinect's 11 bits mark a hole with this.
_MOST_DISPARITY = 1100  # Its measurements stay under this.
_LEAST_HOLE_SHARE = 0.005  # Its eight dead columns alone are more.


def _levels(counts: StoredDepth) -> np.ndarray:
    """The values that occur, but for the marks of holes."""
    return np.flatnonzero(np.bincount(counts.ravel(), minlength=2**16)[1:-1]) + 1


def _is_disparity(counts: StoredDepth) -> bool:
    levels = _levels(counts)
    has_gap = len(levels) >= _LEAST_LEVELS and levels[-1] == _NO_DISPARITY and levels[-2] < _MOST_DISPARITY
    return has_gap and np.mean(counts == _NO_DISPARITY) > _LEAST_HOLE_SHARE


def _steps(counts: StoredDepth) -> np.ndarray:
    """Between neighbours along the rows."""
    return np.abs(np.diff(counts.astype(np.int32)))


def _is_swapped(counts: StoredDepth) -> bool:
    """Depth is locally smooth, and swapping makes a step of 1 a step of 256."""
    as_is, swapped = _steps(counts), _steps(counts.byteswap())
    has_two_bytes = (counts % 256).any() and len(_levels(counts)) >= _LEAST_LEVELS
    return bool(has_two_bytes and np.sum(swapped < as_is) > _MOSTLY * np.sum(as_is > 0))


def _is_rotated(counts: StoredDepth) -> bool:
    """The low three bits then count whole spans of 8.192 m, and the fourth is the millimetres' lowest, which varies."""
    levels = _levels(counts)
    return len(levels) >= _LEAST_LEVELS and np.mean(levels % 8 < 2) > _MOSTLY and np.mean(levels & 8 > 0) > 0.2


def check_encoding(shot: Shot, options: ReadOptions) -> None:
    counts = None
    with contextlib.suppress(InputError):  # It is reported in its turn.
        counts = read_decoded(shot.depth, options) if shot.depth and options.depth_encoding != "plain" else None
    if counts is None or counts.dtype.kind == "f" or not 0 <= counts.min() <= counts.max() < 2**16:
        return
    counts = counts.astype(np.uint16)
    if _is_disparity(counts) or _is_disparity(counts.byteswap()):
        raise InputError(
            f"{shot.depth}: holds a Kinect's raw disparity, with 2047 in the holes, and not depth; "
            "convert it with that camera's own parameters"
        )
    if options.depth_encoding != "auto":
        return
    if _is_swapped(counts):
        raise InputError(
            f"{shot.depth}: is smooth only with its two bytes swapped; pass --depth-encoding swapped-bytes"
        )
    if not (options.units_per_metre or shot.units_per_metre not in (None, 1000)) and _is_rotated(counts):
        raise InputError(
            f"{shot.depth}: its lowest three bits are empty, as where SUN3D rotates millimetres; "
            "pass --depth-encoding rotated-bits, or plain if the depth really comes in steps of 8"
        )
