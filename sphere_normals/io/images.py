"""Colour and depth files. EXIF orientation is ignored, so that colour, depth and intrinsics share the stored grid."""

from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float, Shaped, UInt8, UInt16
from PIL import Image

from sphere_normals.errors import InputError
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import reading, write_whole

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pfm", ".npy")
_FAULTS = (EOFError, SyntaxError, Image.DecompressionBombError)  # Pillow calls a broken PNG a syntax error.


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def read_color(path: Path) -> UInt8[np.ndarray, "h w 3"]:
    with reading(path, "a colour image", *_FAULTS), Image.open(path) as image:
        check_size(path, image.height, image.width)
        if _is_deep(image):
            grey = np.asarray(image, np.float32)  # An infrared image, say, which seldom fills its range.
            return np.dstack([255 * grey.clip(0) / max(grey.max(), 1e-9)] * 3).astype(np.uint8)
        return np.asarray(image.convert("RGB"))


def read_depth(path: Path) -> Shaped[np.ndarray, "h w"]:
    """The stored numbers, in the file's own unit."""
    with reading(path, "a depth map", *_FAULTS):
        if path.suffix.lower() == ".npy":
            depth = np.load(path, mmap_mode="r")
            depth = depth.squeeze() if depth.ndim > 2 else depth
            if depth.ndim != 2 or depth.dtype.kind not in "iuf" or depth.itemsize == 1:
                raise InputError(
                    f"{path}: depth must be one channel of 16 bits or more, not {depth.dtype}{depth.shape}"
                )
            check_size(path, *depth.shape)
        else:
            with Image.open(path) as image:
                check_size(path, image.height, image.width)
                if not _is_deep(image):
                    raise InputError(
                        f"{path}: an 8-bit or coloured picture, not 16-bit or float depth; "
                        "is it a preview, or are colour and depth swapped?"
                    )
                depth = np.asarray(image)
        return depth.astype(depth.dtype.newbyteorder("="))


def write_png(path: Path, image: Shaped[np.ndarray, "h w *channels"]) -> None:
    """Grey or RGB, of 8 or 16 bits."""
    write_whole(path, cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1].data)


def as_millimetres(depth: Float[np.ndarray, "h w"]) -> UInt16[np.ndarray, "h w"]:
    """Depth too far for 16 bits becomes a hole, not a wrong number."""
    millimetres = np.round(1000 * depth)
    return np.where(millimetres < 65535, millimetres, 0).astype(np.uint16)
