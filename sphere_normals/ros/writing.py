"""From arrays to sensor_msgs."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Float32, UInt8

_CLOUD_FIELDS = ("x", "y", "z", "normal_x", "normal_y", "normal_z", "rgb")  # By the names that PCL and RViz know.
_IS_BIG_ENDIAN = sys.byteorder == "big"


class MessageTypes(NamedTuple):
    """The classes of sensor_msgs, as rclpy or rosbags has them."""

    image: Any
    point_cloud: Any
    point_field: Any
    data: Callable[[UInt8[np.ndarray, "n"]], Any] = np.asarray  # What the library wants a message's bytes as.


def _layout(image: Float32[np.ndarray, "h w c"], header: Any, types: MessageTypes) -> dict[str, Any]:
    """The fields that an Image and a PointCloud2 have in common."""
    height, width, _ = image.shape
    data = types.data(image.reshape(-1).view(np.uint8))
    return {"header": header, "height": height, "width": width, "is_bigendian": _IS_BIG_ENDIAN, "data": data}


def image_message(values: Float[np.ndarray, "h w *channels"], header: Any, types: MessageTypes) -> Any:
    image = np.ascontiguousarray(np.atleast_3d(values), np.float32)
    return types.image(**_layout(image, header, types), encoding=f"32FC{image.shape[2]}", step=image[0].nbytes)


def cloud_message(
    points: Float32[np.ndarray, "h w 3"],
    normals: Float32[np.ndarray, "h w 3"],
    color: UInt8[np.ndarray, "h w 3"],
    header: Any,
    types: MessageTypes,
) -> Any:
    """An organised cloud, in which NaN marks a pixel that has no point."""
    packed_color = cv2.cvtColor(color, cv2.COLOR_RGB2BGRA).view(np.float32)  # PCL's way: four bytes, called a float.
    cloud = cv2.merge([points, normals, packed_color])
    fields = [
        types.point_field(name=name, offset=place * cloud.itemsize, datatype=types.point_field.FLOAT32, count=1)
        for place, name in enumerate(_CLOUD_FIELDS)
    ]
    steps = {"point_step": cloud[0, 0].nbytes, "row_step": cloud[0].nbytes}
    return types.point_cloud(**_layout(cloud, header, types), **steps, fields=fields, is_dense=False)
