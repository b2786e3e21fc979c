"""The bags of ROS 1, version 2.0."""

import io
import struct
from collections.abc import Iterator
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

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE = b"\x02"
_CHUNK = b"\x05"
_CONNECTION = b"\x07"


def _fields(header: bytes) -> dict[str, bytes]:
    file = io.BytesIO(header)
    fields = {}
    while file.tell() < len(header):
        name, _, value = take_sized(file).partition(b"=")
        fields[name.decode(errors="replace")] = value
    return fields


def _records(file: BinaryIO, end: int, within: Path | Chunk, topics: dict[bytes, Topic]) -> Iterator[Message]:
    while file.tell() < end:
        fields = _fields(take_sized(file))
        length = take_number(file, 4)
        if "op" not in fields:
            raise CutShort
        if fields["op"] == _MESSAGE:
            seconds, nanoseconds = struct.unpack("<2I", fields["time"])
            yield Message(topics[fields["conn"]], seconds + nanoseconds / 1e9, *take_content(file, length, within))
        elif fields["op"] == _CONNECTION:
            kind = kind_of(_fields(take(file, length))["type"].decode())
            topics[fields["conn"]] = Topic(fields["topic"].decode(), kind, is_cdr=False)
        elif fields["op"] != _CHUNK or not isinstance(within, Path):
            take(file, length)
        elif fields["compression"] != b"none":  # The records of a plain chunk simply follow.
            size = int.from_bytes(fields["size"], "little")
            chunk = Chunk(Span(within, file.tell(), length), fields["compression"].decode(), size)
            yield from _records(io.BytesIO(chunk.unpack()), size, chunk, topics)
            file.seek(length, io.SEEK_CUR)


def messages(path: Path) -> Iterator[Message]:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not begin as a bag of version 2.0 does")
        header = _fields(take_sized(file))
        if header.get("encryptor"):
            raise ValueError("it is encrypted")
        take_sized(file)
        # The index's place is filled in when the bag is closed.
        index_start = int.from_bytes(header["index_pos"], "little")
        yield from _records(file, index_start or path.stat().st_size, path, {})
        if not index_start:
            raise CutShort
