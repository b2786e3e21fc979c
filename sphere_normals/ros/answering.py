"""All that the node does with a frame, as a function from messages to messages."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Shaped

from sphere_normals.errors import InputError
from sphere_normals.geometry.sizes import Size
from sphere_normals.inference.arguments import as_color, checked_color
from sphere_normals.inference.predictor import Predictor
from sphere_normals.io.images import resize_nearest
from sphere_normals.io.units import with_range_limits
from sphere_normals.outputs.surfaces import points_of
from sphere_normals.ros.config import NodeConfig
from sphere_normals.ros.inbox import Inputs
from sphere_normals.ros.reading import read_camera, read_depth, read_image
from sphere_normals.ros.writing import MessageTypes, cloud_message, image_message


class Outputs[Message](NamedTuple):
    """Something for each topic that the node writes."""

    normals: Message
    depth: Message
    expected_error_deg: Message
    expected_depth_error: Message
    points: Message


def _check_aligned(inputs: Inputs[Any]) -> None:
    """Drivers put depth that they have aligned into the colour camera's frame of coordinates."""
    color, depth, info = (message.header.frame_id.lstrip("/") for message in inputs)
    for name, frame in (("depth", depth), ("camera_info", info)):
        if color and frame and frame != color:
            raise InputError(
                f"{name} is of {frame}, but colour of {color}; use the colour camera's camera_info and the depth "
                "that is aligned to it, or set the parameter aligned if they are"
            )


def _as_ros_depth(completed: Float[np.ndarray, "H W"], sensed: Shaped[np.ndarray, "h w"]) -> Float[np.ndarray, "H W"]:
    """As REP 117 has it: NaN where nothing is known, -inf for too near and +inf for too far."""
    depth = np.where(completed > 0, completed, np.nan)
    return with_range_limits(depth, resize_nearest(sensed, *Size.of(depth.shape))) if np.isinf(sensed).any() else depth


def answer(
    predictor: Predictor, inputs: Inputs[Any], types: MessageTypes, config: NodeConfig = NodeConfig()
) -> Outputs[Any]:
    """The results on the colour's grid, under the depth's header. Images are raw unless `config.lens` says otherwise.

    Raises:
        InputError: If the messages cannot describe one frame.
    """
    if not config.aligned:
        _check_aligned(inputs)
    depth = read_depth(inputs.depth)
    color = checked_color(as_color(read_image("colour", inputs.color)))
    camera = read_camera(inputs.camera_info, is_rectified=config.lens == "rectified")

    result = predictor(color, depth, camera, units_per_metre=config.units_per_metre or None)
    points = points_of(result, camera, max_error_deg=config.max_error_deg)

    header = inputs.depth.header
    return Outputs(
        normals=image_message(result.normals, header, types),
        depth=image_message(_as_ros_depth(result.depth, depth), header, types),
        expected_error_deg=image_message(result.expected_error_deg, header, types),
        expected_depth_error=image_message(result.expected_depth_error, header, types),
        points=cloud_message(points, result.normals, color, header, types),
    )
