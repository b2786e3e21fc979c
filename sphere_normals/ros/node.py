"""The shell around `answer`: parameters, topics, and a loop that always takes the newest frame."""

import array
import contextlib
import functools
import sys
import threading
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from sphere_normals.errors import InputError
from sphere_normals.inference.predictor import Predictor
from sphere_normals.io.names import says_rectified
from sphere_normals.ros.answering import Outputs, answer
from sphere_normals.ros.config import NodeConfig
from sphere_normals.ros.inbox import Inbox, Inputs
from sphere_normals.ros.writing import MessageTypes

_READ = Inputs(color=Image, depth=Image, camera_info=CameraInfo)
_WRITTEN = Outputs(normals=Image, depth=Image, expected_error_deg=Image, expected_depth_error=Image, points=PointCloud2)
_REPEAT_SECONDS = 5.0  # Between two warnings of one kind.


def _as_data(content: np.ndarray) -> array.array[int]:
    """rclpy takes this type as it is, and checks any other byte by byte."""
    data = array.array("B")
    data.frombytes(content.data)
    return data


_TYPES = MessageTypes(Image, PointCloud2, PointField, _as_data)


def _configure(node: Node) -> NodeConfig:
    values = {name: node.declare_parameter(name, default).value for name, default in asdict(NodeConfig()).items()}
    config = NodeConfig(**values)
    if config.lens == "auto":
        config = replace(config, lens="rectified" if says_rectified(node.resolve_topic_name("color")) else "raw")
    return config


def _receive(node: Node) -> None:
    with contextlib.suppress(ExternalShutdownException):
        rclpy.spin(node)


def _serve(node: Node) -> None:
    config = _configure(node)
    log = node.get_logger()
    predictor = Predictor.load(config.weights, config.backbone or None)
    inbox = Inbox(config.max_skew_seconds)
    for topic, kind in _READ._asdict().items():
        node.create_subscription(kind, topic, functools.partial(inbox.put, topic), qos_profile_sensor_data)
    publishers: list[Any] = [node.create_publisher(kind, f"~/{topic}", 1) for topic, kind in _WRITTEN._asdict().items()]
    threading.Thread(target=_receive, args=[node], daemon=True).start()
    log.info(f"taking the images as {config.lens}; the first frame compiles for some seconds")

    while rclpy.ok():
        inputs = inbox.take(_REPEAT_SECONDS)
        if inputs is None:
            log.warning("waiting for colour and depth of one time, and a camera_info")
            continue
        try:
            outputs = answer(predictor, inputs, _TYPES, config)
        except InputError as error:
            log.error(f"skipped a frame: {error}", throttle_duration_sec=_REPEAT_SECONDS)
            continue
        for publisher, message in zip(publishers, outputs, strict=True):
            publisher.publish(message)


def main() -> None:
    rclpy.init()
    try:
        _serve(Node("sphere_normals"))
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()
