"""What the three containers share: a message, where to find it again, and compressed chunks."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

MAX_RECORD_BYTES = 2**28  # Twice the largest picture that is read.


class CutShort(Exception):
    """The recording ends before its end."""


class Topic(NamedTuple):
    name: str
    kind: str  # The type of its messages, without the package: Image, CameraInfo.
    is_cdr: bool  # Serialised as ROS 2 does it, not as ROS 1.


class Message(NamedTuple):
    topic: Topic
    arrival: float  # Seconds, by the recorder's clock.
    content: bytes
    reload: Callable[[], bytes]  # Gives the content again, so that it need not be kept.


class Span(NamedTuple):
    """A run of a file's bytes."""

    path: Path
    start: int
    length: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return take(file, self.length)


class Chunk(NamedTuple):
    """Compressed records."""

    span: Span
    compression: str
    size: int  # When unpacked.

    def unpack(self) -> bytes:
        import cramjam

        codecs = {"lz4": cramjam.lz4, "bz2": cramjam.bzip2, "zstd": cramjam.zstd}
        if self.compression not in codecs:
            raise ValueError(f"the compression {self.compression[:20]!r} is none of {', '.join(codecs)}")
        if not 0 < self.size <= MAX_RECORD_BYTES:
            raise CutShort  # The size is filled in when the chunk is closed.
        unpacked = bytearray(self.size)
        try:
            codecs[self.compression].decompress_into(self.span.read(), unpacked)
        except cramjam.DecompressionError as error:
            raise CutShort from error
        return bytes(unpacked)


class Extent(NamedTuple):
    """A run of a chunk's bytes, once unpacked."""

    chunk: Chunk
    start: int
    length: int

    def read(self) -> bytes:
        return self.chunk.unpack()[self.start : self.start + self.length]


def take(file: BinaryIO, length: int) -> bytes:
    if not 0 <= length <= MAX_RECORD_BYTES or len(content := file.read(length)) < length:
        raise CutShort
    return content


def take_number(file: BinaryIO, width: int) -> int:
    return int.from_bytes(take(file, width), "little")


def take_sized(file: BinaryIO) -> bytes:
    """Bytes that follow their count."""
    return take(file, take_number(file, 4))


def take_content(file: BinaryIO, length: int, within: Path | Chunk) -> tuple[bytes, Callable[[], bytes]]:
    """The next bytes, and a way to get them again."""
    place = Span(within, file.tell(), length) if isinstance(within, Path) else Extent(within, file.tell(), length)
    return take(file, length), place.read


def kind_of(type_name: str) -> str:
    return type_name.rpartition("/")[2]
