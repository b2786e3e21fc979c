"""One pass over a recording, which keeps where its images lie and what it says of the cameras."""

import functools
import sqlite3
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed
from sphere_normals.io.ros import bag, database, mcap, messages
from sphere_normals.io.ros.messages import Cursor, Link
from sphere_normals.io.ros.records import CutShort, Message, Topic

_CONTAINERS = {".bag": bag.messages, ".mcap": mcap.messages, ".db3": database.messages}
SUFFIXES = tuple(_CONTAINERS)
_FAULTS = (struct.error, sqlite3.Error, LookupError, TypeError, OverflowError, cv2.error)


class StampedImage(NamedTuple):
    stamp: float  # Seconds, by the camera's clock.
    arrival: float  # By the recorder's.
    source: Packed


class Stream(NamedTuple):
    topic: str
    encoding: str
    frame: str  # Of coordinates.
    pictures: list[StampedImage]


@dataclass
class Recording:
    """Of what may repeat, the first is kept."""

    streams: dict[str, Stream] = field(default_factory=dict)  # By topic, as are the next two.
    cameras: dict[str, dict[str, object]] = field(default_factory=dict)
    values: dict[str, tuple[float, ...]] = field(default_factory=dict)  # Of Float32 and Transform messages.
    links: dict[str, Link] = field(default_factory=dict)  # By child.
    cut: list[Path] = field(default_factory=list)  # The files that end early.


def _load(path: Path, topic: Topic, reload: Callable[[], bytes]) -> np.ndarray | bytes:
    with reading(path, f"images of {topic.name}", CutShort, *_FAULTS):
        decode = messages.image if topic.kind == "Image" else messages.compressed_image
        return decode(Cursor(reload(), topic.is_cdr))


def _note(recording: Recording, path: Path, message: Message) -> None:
    topic = message.topic
    cursor = functools.partial(Cursor, message.content, topic.is_cdr)
    match topic.kind:
        case "Image" | "CompressedImage":
            header = (fields := cursor()).header()
            if topic.name not in recording.streams:
                encoding = messages.image_encoding(fields, topic.kind)
                recording.streams[topic.name] = Stream(topic.name, encoding, header.frame, [])
            pictures = recording.streams[topic.name].pictures
            load = functools.partial(_load, path, topic, message.reload)
            pictures.append(
                StampedImage(header.stamp, message.arrival, Packed(path, f"{topic.name}/{len(pictures)}", load))
            )
        case "CameraInfo" if topic.name not in recording.cameras:
            recording.cameras[topic.name] = messages.camera_info(cursor())
        case "TFMessage" | "tfMessage":
            for link in messages.links(cursor()):
                recording.links.setdefault(link.child, link)
        case "Transform":
            recording.values.setdefault(topic.name, cursor().numbers("d", 7))
        case "Float32":
            recording.values.setdefault(topic.name, cursor().numbers("f", 1))


def read_recording(paths: Sequence[Path]) -> Recording:
    """From one file, or from the parts of a recording that was split."""
    recording = Recording()
    for path in paths:
        with reading(path, "a ROS recording", *_FAULTS):
            try:
                for message in _CONTAINERS[path.suffix.lower()](path):
                    _note(recording, path, message)
            except CutShort:
                recording.cut.append(path)
    return recording
