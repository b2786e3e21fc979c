"""The pixels of a sensor_msgs/Image, from a bag or from a live topic."""

from collections.abc import Buffer

import cv2
import numpy as np

from sphere_normals.errors import one_line
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_size

DEPTH_ENCODINGS = ("16uc1", "mono16", "32fc1")
# The type of a channel, the channels, and OpenCV's conversion to RGB.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "16uc1": ("u2", 1, None),
    "mono16": ("u2", 1, None),
    "32fc1": ("f4", 1, None),
    "mono8": ("u1", 1, None),
    "8uc1": ("u1", 1, None),
    "rgb8": ("u1", 3, None),
    "rgba8": ("u1", 4, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGRBG2RGB),
}


def decode_pixels(data: Buffer, width: int, height: int, step: int, encoding: str, is_big_endian: int) -> np.ndarray:
    """(H, W, channels) in this machine's byte order, with colour as RGB. `step` is the bytes from row to row."""
    if encoding.lower() not in _ENCODINGS:
        raise ValueError(f"the encoding {encoding[:20]!r} is not supported")
    check_size("the image", Size(width, height))
    code, channels, conversion = _ENCODINGS[encoding.lower()]
    dtype = np.dtype((">" if is_big_endian else "<") + code)
    content = np.frombuffer(data, np.uint8)
    row_bytes = width * channels * dtype.itemsize
    if content.size != height * step or step < row_bytes:
        raise ValueError(f"{content.size} bytes in rows of {step} are no {encoding} image of {width}x{height}")
    stored = content.reshape(height, step)[:, :row_bytes].view(dtype)
    pixels = stored.astype(code).reshape(height, width, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise ValueError(f"{width}x{height} is no size for {encoding}: {one_line(error)}") from error
