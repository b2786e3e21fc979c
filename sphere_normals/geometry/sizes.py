"""The few sizes that programs are compiled for. An image of any other size is padded up to one of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jax import Array
from numpy import ndarray


class Size(NamedTuple):
    """Width first, as cameras and users state it. An array's `shape` has rows first; only this class turns it round."""

    width: int
    height: int

    @staticmethod
    def of(shape: Sequence[int]) -> Size:
        """Of an array of the shape (rows, columns, ...)."""
        return Size(width=shape[1], height=shape[0])

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def holds(self, other: Size) -> bool:
        return self.width >= other.width and self.height >= other.height


def _either_way_up(*sizes: tuple[int, int]) -> tuple[Size, ...]:
    return tuple(size for long, short in sizes for size in (Size(long, short), Size(short, long)))


# What cameras deliver and data sets hold. A stream keeps such a size, so it is worth a program of its own.
STANDARD_SIZES = frozenset(
    _either_way_up(
        *((64, 48), (80, 60), (128, 96), (160, 120), (256, 192), (320, 240), (384, 288), (512, 384), (640, 480)),  # 4:3
        *((720, 540), (800, 600), (960, 720), (1024, 768), (1280, 960), (1440, 1080), (1600, 1200), (1920, 1440)),
        *((2048, 1536), (4032, 3024), (4096, 3072)),
        *((320, 180), (480, 270), (640, 360), (960, 540), (1280, 720), (1920, 1080)),  # 16:9
        *((2560, 1440), (3840, 2160)),
        *((320, 200), (640, 400), (1280, 800), (1920, 1200)),  # 16:10: OAK and Orbbec.
        *((424, 240), (848, 480)),  # RealSense.
        *((672, 376), (896, 512), (2208, 1242)),  # ZED.
        *((512, 424), (320, 288), (640, 576), (512, 512), (1024, 1024)),  # Kinect v2 and Azure Kinect.
        *((176, 144), (224, 171), (224, 172), (240, 180), (352, 287)),  # Small time-of-flight sensors.
        *((1296, 968), (320, 256), (640, 512), (1280, 1024)),  # ScanNet and Matterport3D.
        *((561, 427), (730, 530), (1200, 680), (1242, 375), (1216, 352)),  # NYUv2, SUN RGB-D, Replica and KITTI.
    )
)
# From small to large. Each from 320x240 on pools to about that size, so that all cost the network the same.
_RUNGS = (
    *(Size(*size) for size in ((40, 30), (80, 60), (160, 120), (320, 240))),
    *_either_way_up((640, 480), (960, 720), (1280, 720), (1280, 960), (1920, 1440), (2560, 1920), (3840, 2880)),
)
_LEAST_PIXELS = 320 * 240  # The rungs below only serve depth beside larger colour.
_DENOMINATORS = (1, 2, 4, 8)  # Of the usual ratios of colour's size to depth's, such as 2 or 7.5.
_MOST_DRIFT = 0.02  # Of a side. It tilts a normal by 0.6° at most.
_NEAR_ENOUGH = 0.1  # Of a side.


def resized_to_about(size: Size, pixels: int) -> Size:
    """At the same aspect. A size that is already near is kept, since resampling blurs."""
    scale = math.sqrt(pixels / size.pixels)
    if abs(scale - 1) <= _NEAR_ENOUGH:
        return size
    return Size(max(round(scale * size.width), 1), max(round(scale * size.height), 1))


def _ratio(side: int, depth_side: int) -> float:
    """Crops of two images are rounded to whole pixels. Their ratio is still the simple one of the whole images."""
    for denominator in _DENOMINATORS:
        simple = round(side / depth_side * denominator) / denominator
        if abs(simple * depth_side - side) < min(max(simple, 1), _MOST_DRIFT * side):
            return simple
    return side / depth_side


def padded_sizes(frame: Size, depth: Size) -> tuple[Size, Size]:
    """The sizes to which a frame and its depth map are padded, which are again of one view."""
    if frame in STANDARD_SIZES or depth in STANDARD_SIZES:
        return frame, depth
    across, down = map(_ratio, frame, depth, strict=True)
    for rung in _RUNGS:
        padded = Size(round(across * rung.width), round(down * rung.height))
        is_in_range = _LEAST_PIXELS <= max(padded.pixels, rung.pixels) <= _RUNGS[-1].pixels
        if is_in_range and rung.holds(depth) and padded.holds(frame):
            return padded, rung
    return frame, depth


def pad_to[Image: Array | ndarray](image: Image, size: Size, mode: str = "constant", channel_axes: int = 0) -> Image:
    """Pads the bottom and the right, so that pixel coordinates keep their meaning. For NumPy and JAX arrays alike."""
    rows = image.ndim - channel_axes - 2
    height, width = image.shape[rows : rows + 2]
    if (width, height) == size:
        return image
    padding = [(0, 0)] * rows + [(0, size.height - height), (0, size.width - width)] + [(0, 0)] * channel_axes
    return image.__array_namespace__().pad(image, padding, mode)
