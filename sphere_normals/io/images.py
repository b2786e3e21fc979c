"""Image files. EXIF orientation is ignored, so that colour, depth and intrinsics share the stored grid."""

import contextlib
import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Integer, Shaped, UInt8, UInt16
from PIL import Image

from sphere_normals.errors import InputError
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import MAX_PIXELS, check_size
from sphere_normals.io.conventions import decode_normals, unit_or_zero
from sphere_normals.io.files import reading, write_whole
from sphere_normals.io.names import files_in
from sphere_normals.io.units import as_rgb, check_color_range, color_as_bytes

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".avif", ".gif"),
    *(".pgm", ".ppm", ".pfm", ".exr", ".npy", ".npz"),
)
# Pillow calls a broken PNG a syntax error, and OpenEXR any fault a runtime error.
_FAULTS = (EOFError, SyntaxError, RuntimeError, KeyError, Image.DecompressionBombError, zipfile.BadZipFile, zlib.error)
_MOST_CHANNELS = 4
_MOST_BYTES_A_PIXEL = 8 * _MOST_CHANNELS  # Of doubles.
_GAMMA = 2.2  # Near enough to sRGB's curve.
_UNIT_SLACK = 0.02  # Of the length of a normal that was stored with few bits.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `check_size` refuses long before.


class Packed(NamedTuple):
    """An image inside a file of many. `load` gives its pixels, or the bytes of a picture file."""

    container: Path
    member: str
    load: Callable[[], np.ndarray | bytes]
    needs_playing: bool = False  # Of a video, whose earlier pictures must be decoded first.

    def __str__(self) -> str:
        return f"{self.container}:{self.member}"


type Source = Path | Packed


def file_of(source: Source) -> Path:
    return source if isinstance(source, Path) else source.container


def short_name(source: Source) -> str:
    """As much of the name as tells of the image itself: its folder and stem, or its name within a container."""
    return f"{source.parent.name}/{source.stem}" if isinstance(source, Path) else source.member


def images_in(folder: Path) -> list[Path]:
    return files_in(folder, SUFFIXES)


def _exr(path: Path) -> np.ndarray:
    import OpenEXR

    (left, top), (right, bottom) = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    check_size(path, Size(int(right) - int(left) + 1, int(bottom) - int(top) + 1))
    planes = {name: one.pixels for name, one in OpenEXR.File(str(path), separate_channels=True).channels().items()}
    wanted = [name for name in planes if name.rpartition(".")[2] == "Z"] or [name for name in "RGB" if name in planes]
    return np.dstack([planes[name] for name in wanted or planes])


def _npz(path: Path) -> np.ndarray:
    with np.load(path) as arrays:
        names = list(arrays) if len(arrays) == 1 else [name for name in arrays if name.lower() == "depth"]
        if not names or arrays.zip.getinfo(f"{names[0]}.npy").file_size > _MOST_BYTES_A_PIXEL * MAX_PIXELS:
            raise InputError(f"{path}: must hold one image, or one named depth")
        return arrays[names[0]]


def decode_picture(name: object, content: Path | bytes, keep_palette: bool = False) -> np.ndarray:
    """Grey of any depth, or RGB bytes. The size is checked before any pixel is decoded."""
    with Image.open(content if isinstance(content, Path) else io.BytesIO(content)) as image:
        check_size(name, Size(image.width, image.height))
        keep = image.mode[0] in "IF" or image.mode in ("L", "RGB") or (image.mode == "P" and keep_palette)
        pixels = np.asarray(image if keep else image.convert("RGB"))
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _npy(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r")


_ARRAY_READERS = {".npy": _npy, ".npz": _npz, ".exr": _exr}


def _as_image(source: Source, array: np.ndarray, what: str) -> np.ndarray:
    """Without axes of length 1, with any channels last, and in this machine's byte order."""
    pixels = array.squeeze() if array.ndim > 2 else array
    has_channels_first = pixels.ndim == 3 and pixels.shape[0] in (3, 4) and pixels.shape[2] >= _MOST_CHANNELS
    if has_channels_first:
        pixels = np.moveaxis(pixels, 0, -1)
    is_image = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= _MOST_CHANNELS)
    if not is_image or pixels.dtype.kind not in "iuf":
        raise InputError(f"{source}: {pixels.dtype}{list(pixels.shape)} is not {what}")
    check_size(source, Size.of(pixels.shape))
    return np.array(pixels, pixels.dtype.newbyteorder("="))


def _pixels(source: Source, what: str) -> np.ndarray:
    """(h, w) or (h, w, channels), as stored."""
    with reading(file_of(source), what, MemoryError, *_FAULTS):
        content = source if isinstance(source, Path) else source.load()
        if isinstance(content, Path) and (read_array := _ARRAY_READERS.get(content.suffix.lower())):
            content = read_array(content)
        if isinstance(content, np.ndarray):
            return _as_image(source, content, what)
        return decode_picture(source, content, keep_palette=what == "a label map")


def read_color(source: Source) -> UInt8[np.ndarray, "h w 3"]:
    pixels = _pixels(source, "a colour image")
    if pixels.ndim == 2 and pixels.itemsize > 1:  # An infrared image, say, which seldom fills its range.
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
        pixels /= pixels.max(initial=1e-9)
    elif file_of(source).suffix.lower() == ".exr":  # Linear light.
        pixels = np.nan_to_num(pixels.astype(np.float32)).clip(0, 1) ** (1 / _GAMMA)
    check_color_range(source, pixels)
    color = color_as_bytes(as_rgb(pixels))
    return color if color.dtype == np.uint8 else color.round().astype(np.uint8)


def read_depth(source: Source) -> Shaped[np.ndarray, "h w"]:
    """The stored numbers, in the file's own unit. Several channels must say the same, or be empty."""
    depth = _pixels(source, "a depth map")
    if depth.ndim == 3 and depth.itemsize > 1:
        first, *others = [plane for plane in np.moveaxis(depth, -1, 0)[:3] if plane.any()] or [depth[..., 0]]
        depth = first if all(np.array_equal(first, other, equal_nan=True) for other in others) else depth
    if depth.ndim == 3 or depth.itemsize == 1:
        raise InputError(
            f"{source}: an 8-bit or coloured picture, not 16-bit or float depth; "
            "is it a preview, or are colour and depth swapped?"
        )
    return depth


def is_preview(path: Path) -> bool:
    """Whether the file's header says that it is an 8-bit picture, which cannot be depth."""
    with contextlib.suppress(OSError, ValueError, *_FAULTS), Image.open(path) as image:
        return image.mode[0] not in "IF"
    return False


def read_labels(source: Source) -> Integer[np.ndarray, "h w"]:
    """Classes, instances or levels of confidence."""
    labels = _pixels(source, "a label map")
    if labels.ndim == 3 and (labels == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim != 2 or labels.dtype.kind == "f":
        raise InputError(f"{source}: a label map must be one channel of integers, not a coloured picture")
    return labels


def read_normals(path: Path) -> Float[np.ndarray, "h w 3"]:
    """Floats from -1 to 1 or from 0 to 1, or a picture of 8 or 16 bits. Unknown normals come out as zeros."""
    if path.suffix.lower() == ".png":  # Pillow would drop the low byte of 16-bit RGB.
        with reading(path, "normals", *_FAULTS), Image.open(path) as image:
            check_size(path, Size(image.width, image.height))
            image.verify()
            pixels = decode_png(path.read_bytes())
    else:
        pixels = _pixels(path, "normals")
    if pixels.ndim < 3 or pixels.shape[2] < 3:
        raise InputError(f"{path}: normals need three channels")
    if pixels.dtype.kind == "u":
        return decode_normals(pixels[..., :3])
    vectors = np.nan_to_num(pixels[..., :3].astype(np.float32), posinf=0, neginf=0)
    sample = vectors[::4, ::4]
    plain, shifted = (np.mean(np.abs(np.linalg.norm(x, axis=-1) - 1) < _UNIT_SLACK) for x in (sample, 2 * sample - 1))
    return unit_or_zero(2 * vectors - 1 if vectors.min() >= 0 and shifted > plain else vectors)


def decode_png(content: bytes) -> Integer[np.ndarray, "h w *channels"]:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("a broken PNG")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def encode_image(
    image: Integer[np.ndarray, "h w *channels"], suffix: str = ".png", settings: Sequence[int] = ()
) -> bytes:
    """Grey or RGB, of 8 or 16 bits."""
    in_opencv_order = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    _, encoded = cv2.imencode(suffix, in_opencv_order, settings)
    return encoded.tobytes()


def write_png(path: Path, image: Integer[np.ndarray, "h w *channels"]) -> None:
    write_whole(path, encode_image(image))


def resize_nearest(image: Shaped[np.ndarray, "h w *channels"], width: int, height: int) -> np.ndarray:
    """Mixes nothing: for depth, normals and labels."""
    same = image.shape[:2] == (height, width)
    return image if same else cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def resize_smooth(image: Shaped[np.ndarray, "h w *channels"], width: int, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return image if image.shape[:2] == (height, width) else cv2.resize(image, (width, height), interpolation=method)


def as_millimetres(depth: Float[np.ndarray, "h w"]) -> UInt16[np.ndarray, "h w"]:
    """Depth too far for 16 bits becomes a hole, not a wrong number."""
    millimetres = np.round(1000 * depth)
    return np.where(millimetres < 65535, millimetres, 0).astype(np.uint16)
