"""Recordings of ROS 1 and ROS 2, and those of RealSense's own tools, which are ROS bags with topics of their own."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures import topics
from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Rig
from sphere_normals.captures.streams import Timed, cut_short, pair_streams
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io.documents import as_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in
from sphere_normals.io.names import files_in, visible
from sphere_normals.io.ros.recording import SUFFIXES, Recording, StampedImage, Stream, read_recording

_REALSENSE = re.compile(r"(?P<sensor>/device_\d+/sensor_\d+)/\w+(?=/image/data$)")
_REALSENSE_UNITS = ("Depth Units", "Depth_Units")  # As older and newer versions spell the option.


def _parts(path: Path) -> list[Path]:
    """A file; or those of a ROS 2 bag, which is a folder, and lacks its metadata if the recorder was killed."""
    if path.is_file():
        return [path] if path.suffix.lower() in SUFFIXES else []
    if any(entry.is_dir() for entry in visible(path)) or images_in(path):
        return []  # Frames were extracted here, or the bags lie among other things.
    parts = files_in(path, (".db3", ".mcap", ".zstd"))
    is_bag = (path / "metadata.yaml").is_file() or len({part.stem.rpartition("_")[0] for part in parts} - {""}) == 1
    if is_bag and (packed := [part for part in parts if part.suffix == ".zstd"]):
        raise InputError(f"{packed[0]}: compressed as a whole; unpack it with `unzstd --rm`")
    return parts if is_bag else []


def _camera(recording: Recording, stream: Stream, path: Path) -> Calibration | None:
    """None also where ROS marks a camera as uncalibrated, with zeros."""
    own = _REALSENSE.match(stream.topic)
    topic = f"{own[0]}/info/camera_info" if own else f"{topics.namespace(stream.topic)}/camera_info"
    info = recording.cameras.get(topic)
    cameras = cameras_in(f"{path}:{topic}", as_document(info)) if info else []
    return next((camera for camera in cameras if camera.matrix[0, 0]), None)


def _color_from_depth(recording: Recording, color: Stream, depth: Stream) -> Pose | None:
    own_color, own_depth = _REALSENSE.match(color.topic), _REALSENSE.match(depth.topic)
    if not (own_color and own_depth):
        return topics.between(recording.links, color.frame, depth.frame) if color.frame and depth.frame else None
    # Each stream states its own from one reference.
    to_color, to_depth = (recording.values.get(f"{own[0]}/tf/0") for own in (own_color, own_depth))
    color_pose, depth_pose = (topics.as_pose(step) if step else None for step in (to_color, to_depth))
    return None if color_pose is None or depth_pose is None else color_pose @ np.linalg.inv(depth_pose)


def _share_a_frame(color: Stream, depth: Stream) -> bool:
    """Of coordinates. RealSense's tools give every stream the same name, which says nothing."""
    return bool(color.frame) and color.frame == depth.frame and not _REALSENSE.match(depth.topic)


def _rig(recording: Recording, color: Stream, depth: Stream, path: Path) -> Rig | None:
    """Depth in the colour camera's frame of coordinates needs aligning only if its lens or its view is another."""
    if topics.is_aligned(depth) or not (own := _camera(recording, depth, path)):
        return None
    if not _share_a_frame(color, depth):
        return Rig(own, _color_from_depth(recording, color, depth), certain=True)
    camera = _camera(recording, color, path)
    return Rig(own, np.eye(4), certain=True) if camera and not np.allclose(camera.matrix, own.matrix) else None


def _units_per_metre(recording: Recording, depth: Stream, path: Path, options: ReadOptions) -> float:
    """ROS has millimetres. A RealSense has the unit that was set."""
    if not (own := _REALSENSE.match(depth.topic)):
        return 1000
    for name in _REALSENSE_UNITS:
        (metres,) = recording.values.get(f"{own['sensor']}/option/{name}/value", (0,))
        if 0 < metres < 1:
            return float(f"{1 / metres:.6g}")  # It is stored in single precision.
    if options.units_per_metre is None:
        raise InputError(f"{path}: does not state the depth's unit, which varies by device; pass --units-per-metre")
    return options.units_per_metre


def _paired(layout: str, color: Stream | None, depth: Stream, units: float) -> Capture:
    """By the cameras' stamps, unless these are missing or are of two clocks."""
    colors = color.pictures if color else []

    def paired_by(time: Callable[[StampedImage], float]) -> Capture:
        timed_colors, timed_depths = (
            [Timed(time(one), one.source) for one in some] for some in (colors, depth.pictures)
        )
        return pair_streams(layout, timed_colors, timed_depths, units)

    by_stamp = paired_by(lambda picture: picture.stamp)
    if 2 * len(by_stamp) >= min(len(colors or depth.pictures), len(depth.pictures)):
        return by_stamp
    by_arrival = paired_by(lambda picture: picture.arrival)
    note = "the cameras' time stamps do not pair, so images go by when they were recorded"
    return by_arrival.adding(notes=[note]) if len(by_arrival) > len(by_stamp) else by_stamp


def read(path: Path, options: ReadOptions) -> Capture | None:
    if not (parts := _parts(path)):
        return None
    recording = read_recording(parts)
    if recording.cut and not recording.streams:
        raise InputError(f"{recording.cut[0]}: cut short before its first image")
    color, depth = topics.choose_streams(recording.streams, options.color_topic, options.depth_topic, path)
    layout = "a RealSense recording" if _REALSENSE.match(depth.topic) else "a ROS recording"
    capture = _paired(layout, color, depth, _units_per_metre(recording, depth, path, options))
    with reading(parts[0], "a ROS recording", IndexError):
        camera = _camera(recording, color or depth, path)
        rig = _rig(recording, color, depth, path) if color else None
    if camera is None and topics.is_aligned(depth):
        camera = _camera(recording, depth, path)

    is_unsaid = color and not (topics.is_aligned(depth) or _share_a_frame(color, depth) or rig)
    assumed = (f"{depth.topic} is aligned to colour, since it has no camera_info",) if is_unsaid else ()
    shots = (replace(shot, calibration=camera, rig=rig, assumed=assumed) for shot in capture.shots)

    chosen = [stream.topic for stream in (color, depth) if stream]
    others = [topic for topic in recording.streams if topic not in chosen]
    return capture.with_shots(shots).adding(
        faults=[cut_short(part, capture) for part in recording.cut],
        notes=[f"not used: the topics {', '.join(others)}; see --color-topic and --depth-topic"] if others else [],
        used=dict.fromkeys(parts, " and ".join(chosen)),
    )
