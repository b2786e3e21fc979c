"""MCAP files, of ROS 2 or ROS 1."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sphere_normals.io.ros.records import (
    Chunk,
    CutShort,
    Message,
    Span,
    Topic,
    kind_of,
    take,
    take_content,
    take_number,
    take_sized,
)

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA = 0x03
_CHANNEL = 0x04
_MESSAGE = 0x05
_CHUNK = 0x06
_DATA_END = 0x0F


@dataclass
class _Known:
    """What the records so far have said."""

    kinds: dict[int, str] = field(default_factory=dict)  # By schema.
    topics: dict[int, Topic] = field(default_factory=dict)  # By channel.
    has_ended: bool = False


def _topic(file: BinaryIO, known: _Known) -> Topic:
    kind = known.kinds.get(take_number(file, 2), "")
    name = take_sized(file).decode()
    encoding = take_sized(file).decode()
    return Topic(name, kind if encoding in ("cdr", "ros1") else f"{kind} in {encoding}", is_cdr=encoding == "cdr")


def _records(file: BinaryIO, end: int, within: Path | Chunk, known: _Known) -> Iterator[Message]:
    while file.tell() < end and not known.has_ended:
        operation = take_number(file, 1)
        length = take_number(file, 8)
        after = file.tell() + length
        if operation == _SCHEMA:
            schema = take_number(file, 2)
            known.kinds[schema] = kind_of(take_sized(file).decode())
        elif operation == _CHANNEL:
            channel = take_number(file, 2)
            known.topics[channel] = _topic(file, known)
        elif operation == _MESSAGE:
            channel, _sequence, arrival, _published = (take_number(file, width) for width in (2, 4, 8, 8))
            yield Message(known.topics[channel], arrival / 1e9, *take_content(file, after - file.tell(), within))
        elif operation == _CHUNK and isinstance(within, Path):
            _first, _last, size, _checksum = (take_number(file, width) for width in (8, 8, 8, 4))
            compression = take_sized(file).decode()
            packed = take_number(file, 8)
            if not compression:
                continue  # Its records simply follow.
            chunk = Chunk(Span(within, file.tell(), packed), compression, size)
            yield from _records(io.BytesIO(chunk.unpack()), size, chunk, known)
        known.has_ended |= operation == _DATA_END
        file.seek(min(after, end))


def messages(path: Path) -> Iterator[Message]:
    with path.open("rb") as file:
        if take(file, len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not begin as an MCAP file does")
        known = _Known()
        yield from _records(file, path.stat().st_size, path, known)
        if not known.has_ended:
            raise CutShort
