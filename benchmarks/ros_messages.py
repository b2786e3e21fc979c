"""Real sensor_msgs, which rosbags serialises and reads back."""

import numpy as np
from rosbags.typesys import Stores, get_typestore

from sphere_normals.ros.writing import MessageTypes

STORE = get_typestore(Stores.LATEST)
TYPES = MessageTypes(*(STORE.types[f"sensor_msgs/msg/{name}"] for name in ("Image", "PointCloud2", "PointField")))


def through_the_wire(message):
    return STORE.deserialize_cdr(STORE.serialize_cdr(message, message.__msgtype__), message.__msgtype__)


def header(seconds=7.25, frame="color_optical"):
    stamp = STORE.types["builtin_interfaces/msg/Time"](int(seconds), round(seconds % 1 * 1e9))
    return STORE.types["std_msgs/msg/Header"](stamp, frame)


def image(pixels, encoding, spare_bytes=0, **where):
    rows = np.pad(np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, spare_bytes)))
    is_big = int(pixels.dtype.byteorder == ">")
    return through_the_wire(
        TYPES.image(header(**where), *pixels.shape[:2], encoding, is_big, rows.shape[1], rows.ravel())
    )


def camera_info(matrix, width, height, *, roi=(0, 0, 0, 0, False), **changes):
    fields = {
        "header": header(),
        "height": height,
        "width": width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(0),
        "k": np.float64(matrix).ravel(),
        "r": np.eye(3).ravel(),
        "p": (np.float64(matrix) @ np.eye(3, 4)).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": STORE.types["sensor_msgs/msg/RegionOfInterest"](*roi),
    }
    return through_the_wire(STORE.types["sensor_msgs/msg/CameraInfo"](**fields | changes))
