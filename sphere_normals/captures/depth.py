"""From a depth file's numbers to metres: its encoding, its unit and its confidence."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Shaped, UInt16

from sphere_normals.captures.options import ReadOptions
from sphere_normals.errors import InputError
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import FARTHEST_SCENE_METRES, FARTHEST_SENSOR_METRES, check_median_depth
from sphere_normals.io.images import Source, read_depth, read_labels, resize_nearest, short_name
from sphere_normals.io.units import default_units_per_metre, depth_as_metres, with_range_limits

_MEDIAN_SAMPLES = 20_000


class Metres(NamedTuple):
    depth: Float[np.ndarray, "h w"]  # With any -inf and +inf.
    units_per_metre: float
    median: float
    assumed: list[str]


def unrotated(stored: UInt16[np.ndarray, "h w"]) -> UInt16[np.ndarray, "h w"]:
    """SUN3D and SUN RGB-D store millimetres rotated left by three bits."""
    return (stored >> 3) | (stored << 13)


def is_ray_length(source: Source, options: ReadOptions) -> bool:
    """Isaac Sim names such files so, in whatever layout they end up."""
    if options.depth_encoding == "auto":
        return "distance_to_camera" in short_name(source)
    return options.depth_encoding == "ray-length"


def read_decoded(source: Source, options: ReadOptions) -> Shaped[np.ndarray, "h w"]:
    """The file's numbers, in its own unit."""
    stored = read_depth(source)
    if options.depth_encoding not in ("rotated-bits", "swapped-bytes"):
        return stored
    if stored.dtype.kind == "f":
        raise InputError(f"{source}: holds floats, but --depth-encoding {options.depth_encoding} is for 16 bits")
    stored = stored.astype(np.uint16)
    return unrotated(stored) if options.depth_encoding == "rotated-bits" else stored.byteswap()


def _sample(stored: np.ndarray) -> np.ndarray:
    """Some of the measurements, in the file's unit."""
    measured = stored[depth_as_metres(stored) > 0]
    return measured[:: 1 + measured.size // _MEDIAN_SAMPLES].astype(np.float64)


def read_metres(source: Source, stated_units: float | None, options: ReadOptions) -> Metres:
    """The stated unit is that of integers. Floats are metres, unless they can only be such counts too."""
    stored = read_decoded(source, options)
    sample = _sample(stored)
    median = float(np.median(sample)) if sample.size else 0.0
    are_counts = stored.dtype.kind != "f" or median > FARTHEST_SCENE_METRES
    are_counts |= median > FARTHEST_SENSOR_METRES and not (sample % 1).any()
    units = options.units_per_metre or (stated_units if are_counts else None) or default_units_per_metre(stored)
    if median and not options.units_per_metre:
        check_median_depth(source, median, units, are_counts, "--units-per-metre")
    assumption = f"depth is in {'millimetres' if units == 1000 else 'metres'}; if not, pass --units-per-metre"
    assumed = [] if options.units_per_metre or stated_units else [assumption]
    return Metres(with_range_limits(depth_as_metres(stored, units), stored), units, median / units, assumed)


def confident(depth: Float[np.ndarray, "h w"], confidence: Source, least: int) -> Float[np.ndarray, "h w"]:
    """ARKit's three levels are stored as 0, 1 and 2, or as black, a grey and white."""
    stored = resize_nearest(read_labels(confidence), *Size.of(depth.shape))
    levels = np.where(stored <= 2, stored, 1 + (stored == 255))
    return np.where(levels >= least, depth, 0)
