"""ROS 2 bags of rendered rooms: reading them beside rosbags, and `predict` on short and long ones."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import tyro
from rosbags import rosbag2

import sphere_normals as sn
from benchmarks import ros_messages
from benchmarks.frames import rendered
from benchmarks.ros_messages import STORE
from benchmarks.timing import command, median_seconds, print_table
from sphere_normals.frames.frame import Frame
from sphere_normals.io.images import as_millimetres

_ROOMS = 4
_RATE = 30  # Frames a second.
_MORE = 10  # The factor on the frames of the long bag.


def _messages(frame: Frame, seconds: float) -> dict[str, object]:
    camera = frame.camera
    return {
        "/camera/color/camera_info": ros_messages.camera_info(camera.matrix, camera.width, camera.height),
        "/camera/color/image_raw": ros_messages.image(frame.color, "rgb8", seconds=seconds),
        "/camera/aligned_depth_to_color/image_raw": ros_messages.image(
            as_millimetres(frame.depth), "16UC1", seconds=seconds
        ),
    }


def _record(path: Path, storage: rosbag2.StoragePlugin, rooms: Sequence[Frame], count: int) -> Path:
    """The rooms in turn, all said to be seen by the first one's camera."""
    with rosbag2.Writer(path, version=9, storage_plugin=storage) as bag:
        connections = {
            topic: bag.add_connection(topic, message.__msgtype__, typestore=STORE)
            for topic, message in _messages(rooms[0], 0).items()
        }
        for number in range(count):
            seconds = 1 + number / _RATE
            frame = rooms[number % len(rooms)]._replace(camera=rooms[0].camera)
            for topic, message in _messages(frame, seconds).items():
                bag.write(connections[topic], round(1e9 * seconds), STORE.serialize_cdr(message, message.__msgtype__))
    return path


def _read_with_rosbags(path: Path) -> None:
    """It stops at the messages: it pairs, converts and checks nothing."""
    with rosbag2.Reader(path) as bag:
        for connection, _, content in bag.messages():
            STORE.deserialize_cdr(content, connection.msgtype)


def _read(path: Path) -> None:
    for _ in sn.open_capture(path):
        pass


def _cells(short: Path, long: Path, frames: int, out: Path) -> Iterator[str]:
    for read in (_read, _read_with_rosbags):
        yield f"{1e3 * median_seconds(lambda read=read: read(long), 1) / (_MORE * frames):.1f} ms"
    _, few, many = (command("predict", bag, "--no-preview", "--out", out, "--overwrite") for bag in (long, short, long))
    yield f"{1e3 * (many.seconds - few.seconds) / ((_MORE - 1) * frames):.0f} ms"
    yield f"{few.megabytes / 1e3:.1f} GB, {many.megabytes / 1e3:.1f} GB"


def main(frames: int = 20) -> None:
    """At 640x480. Times are for a frame."""
    rows = [
        ["", "Ours, to frames", "rosbags, to messages", "`predict --no-preview`", f"Peak at {frames}, {_MORE * frames}"]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rooms = list(sn.open_capture(rendered(Path(scratch, "rooms"), _ROOMS)))
        for storage in (rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3):
            short, long = (
                _record(Path(scratch, f"{storage.name}-{count}"), storage, rooms, count)
                for count in (frames, _MORE * frames)
            )
            rows.append([storage.name, *_cells(short, long, frames, Path(scratch, "out"))])
    print_table(rows)


if __name__ == "__main__":
    tyro.cli(main)
