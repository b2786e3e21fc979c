"""The few kinds of message that make up an RGB-D stream, in the serialisations of ROS 1 and ROS 2."""

import struct
from typing import NamedTuple

import numpy as np

from sphere_normals.io.images import decode_picture
from sphere_normals.io.ros.pixels import decode_pixels

_DEPTH_HEADER = struct.Struct("<iff")  # Of compressedDepth: a format, and the two terms that quantise inverse depth.


class Header(NamedTuple):
    stamp: float  # Seconds.
    frame: str


class Link(NamedTuple):
    """The child frame's pose in the parent's."""

    parent: str
    child: str
    transform: tuple[float, ...]  # A position, and a quaternion xyzw.


class Cursor:
    """Reads one message's fields in turn. ROS 1 packs them; ROS 2's CDR aligns each to its own size."""

    def __init__(self, content: bytes, is_cdr: bool) -> None:
        if is_cdr and content[:2] not in (b"\0\0", b"\0\1"):
            raise ValueError("a message is compressed on its own, or is not in plain CDR; use `ros2 bag convert`")
        self._order = ">" if is_cdr and not content[1] else "<"
        self._content = memoryview(content)[4 if is_cdr else 0 :]
        self._is_cdr = is_cdr
        self._place = 0

    def numbers(self, code: str, count: int) -> tuple:
        size = struct.calcsize(f"<{code}")
        if self._is_cdr and count:
            self._place += -self._place % size
        values = struct.unpack_from(f"{self._order}{count}{code}", self._content, self._place)
        self._place += size * count
        return values

    def integer(self) -> int:
        return self.numbers("I", 1)[0]

    def blob(self) -> bytes:
        return self.numbers("s", self.integer())[0]

    def text(self) -> str:
        return self.blob().rstrip(b"\0").decode(errors="replace")

    def header(self) -> Header:
        if not self._is_cdr:
            self.integer()  # The sequence number.
        seconds, nanoseconds = self.numbers("I", 2)
        return Header(seconds + nanoseconds / 1e9, self.text().lstrip("/"))


def image_encoding(cursor: Cursor, kind: str) -> str:
    """Of an Image or a CompressedImage, whose header has been read."""
    if kind == "Image":
        cursor.numbers("I", 2)
    return cursor.text().partition(";")[0].lower()


def image(cursor: Cursor) -> np.ndarray:
    cursor.header()
    height, width = cursor.numbers("I", 2)
    encoding = cursor.text()
    (is_big_endian,) = cursor.numbers("B", 1)
    step = cursor.integer()
    return decode_pixels(cursor.blob(), width, height, step, encoding, is_big_endian)


def compressed_image(cursor: Cursor) -> np.ndarray | bytes:
    """The bytes of a picture file; or metres, where floats were quantised."""
    cursor.header()
    form = cursor.text().lower()
    content = cursor.blob()
    if "compresseddepth" not in form:
        return content
    if "rvl" in form:
        raise ValueError("depth that is compressed as RVL is not supported; record it as PNG")
    picture = content[_DEPTH_HEADER.size :]
    if not form.startswith("32fc1"):
        return picture
    _, gain, offset = _DEPTH_HEADER.unpack_from(content)
    inverse = decode_picture("an image in a bag", picture).astype(np.float32)
    return np.divide(gain, inverse - offset, out=np.zeros_like(inverse), where=inverse > max(offset, 0))


def camera_info(cursor: Cursor) -> dict[str, object]:
    """Under the names that the message has as YAML."""
    cursor.header()
    info: dict[str, object] = {"height": cursor.integer(), "width": cursor.integer(), "distortion_model": cursor.text()}
    for name, count in (("D", cursor.integer()), ("K", 9), ("R", 9), ("P", 12)):
        info[name] = cursor.numbers("d", count)
    cursor.numbers("I", 2)  # Binning only scales the image.
    return info | {"roi": dict(zip(("x_offset", "y_offset", "height", "width"), cursor.numbers("I", 4), strict=True))}


def links(cursor: Cursor) -> list[Link]:
    """Of a TFMessage."""
    return [
        Link(cursor.header().frame, cursor.text().lstrip("/"), cursor.numbers("d", 7)) for _ in range(cursor.integer())
    ]
