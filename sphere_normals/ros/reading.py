"""From sensor_msgs to the predictor's arguments. Any object with the message's fields will do."""

from typing import Any

import numpy as np

from sphere_normals.errors import InputError, one_line
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_size
from sphere_normals.io.ros.pixels import DEPTH_ENCODINGS, decode_pixels

_LENS_MODELS = ("", "plumb_bob", "rational_polynomial")  # Those that are OpenCV's.


def read_image(name: str, image: Any) -> np.ndarray:
    """(H, W, channels), with colour in the order RGB."""
    try:
        return decode_pixels(image.data, image.width, image.height, image.step, image.encoding, image.is_bigendian)
    except ValueError as error:
        raise InputError(f"{name}: {one_line(error)}") from error


def read_depth(image: Any) -> np.ndarray:
    """(H, W), in the message's unit."""
    if image.encoding.lower() not in DEPTH_ENCODINGS:
        raise InputError(f"depth must be 16UC1, mono16 or 32FC1, not {image.encoding}; are the topics swapped?")
    return read_image("depth", image)[..., 0]


def _whole_sensor(info: Any, is_rectified: bool) -> Camera:
    if is_rectified:
        return Camera(np.reshape(info.p, (3, 4))[:, :3], info.width, info.height)
    if info.distortion_model not in _LENS_MODELS:
        raise InputError(f"camera_info: the lens model {info.distortion_model} is not supported; use rectified images")
    return Camera(np.asarray(info.k), info.width, info.height, np.asarray(info.d))


def read_camera(info: Any, is_rectified: bool) -> Camera:
    """The camera of the images as they are sent. ROS calibrates the whole sensor, and may send a part of it, binned."""
    camera = _whole_sensor(info, is_rectified)
    roi = info.roi
    if not camera.matrix[0, 0]:
        raise InputError("camera_info: the camera is not calibrated")
    if roi.width and roi.height:
        if is_rectified and roi.do_rectify:
            raise InputError("camera_info: it does not say where its roi lies once rectified; use the raw images")
        camera = camera.cropped(roi.x_offset, roi.y_offset, roi.width, roi.height)
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    width, height = camera.width // across, camera.height // down
    check_size("camera_info", Size(width, height))
    return camera.scaled(1 / across, 1 / down, width, height)
