"""Which topics of a ROS recording are the colour and the depth, and how their cameras stand to each other."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from sphere_normals.captures.capture import NoCapture
from sphere_normals.captures.poses import from_parts
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io.names import COLOR_WORDS, role_of, says_aligned, says_rectified, words
from sphere_normals.io.ros.messages import Link
from sphere_normals.io.ros.pixels import DEPTH_ENCODINGS
from sphere_normals.io.ros.recording import Stream

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_NOT_A_VIEW = {"ir", "infra", "infrared", "fisheye", "confidence", "disparity", "mask", "debug"}


def namespace(topic: str) -> str:
    """The camera that an image is of, beside which its camera_info lies."""
    return _TRANSPORT.sub("", topic).rpartition("/")[0]


def _is_depth(stream: Stream) -> bool:
    is_named = role_of(stream.topic) == "depth" or "compressedDepth" in stream.topic
    return stream.encoding in DEPTH_ENCODINGS and (is_named or not words(stream.topic) & (_NOT_A_VIEW | COLOR_WORDS))


def _is_color(stream: Stream) -> bool:
    """Not `rgb_to_depth`, whose view is the depth camera's."""
    named = set(re.findall("[a-z]+", namespace(stream.topic).rpartition("/")[2].lower()))
    return stream.encoding not in DEPTH_ENCODINGS and "depth" not in named and not words(stream.topic) & _NOT_A_VIEW


def _best(offers: Sequence[Stream], option: str, place: object) -> Stream | None:
    """Of one camera's topics, the rectified, the uncompressed and then the fullest."""
    if len({namespace(stream.topic) for stream in offers}) > 1:
        raise InputError(f"{place}: choose with {option} among {', '.join(stream.topic for stream in offers)}")

    def merit(stream: Stream) -> tuple[bool, bool, bool, int]:
        is_grey = "mono" in stream.topic
        return not is_grey, says_rectified(stream.topic), not _TRANSPORT.search(stream.topic), len(stream.pictures)

    return max(offers, key=merit, default=None)


def _named(streams: Mapping[str, Stream], topic: str, place: object) -> Stream:
    if not (found := [stream for name, stream in streams.items() if name.strip("/") == topic.strip("/")]):
        raise InputError(f"{place}: has no images on {topic}, but on {', '.join(streams) or 'no topic'}")
    return found[0]


def _kin(offers: list[Stream], other: Stream | None) -> list[Stream]:
    """Of several devices' topics, those whose names begin most like the other's."""
    if other is None:
        return offers
    parts = other.topic.split("/")
    for length in range(len(parts), 0, -1):
        if alike := [stream for stream in offers if stream.topic.split("/")[:length] == parts[:length]]:
            return alike
    return offers


def choose_streams(
    streams: Mapping[str, Stream], color_topic: str | None, depth_topic: str | None, place: object
) -> tuple[Stream | None, Stream]:
    """The colour, if there is any, and the depth. Depth that the driver has aligned comes first."""
    color = _named(streams, color_topic, place) if color_topic else None
    depths = _kin(list(filter(_is_depth, streams.values())), color)
    depths = [stream for stream in depths if role_of(stream.topic) == "depth"] or depths
    depths = [stream for stream in depths if is_aligned(stream)] or depths
    depth = _named(streams, depth_topic, place) if depth_topic else _best(depths, "--depth-topic", place)
    if depth is None:
        raise NoCapture(f"{place}: has no depth images; its images are on {', '.join(streams) or 'no topic'}")
    colors = _kin([stream for stream in streams.values() if _is_color(stream)], depth)
    colors = [stream for stream in colors if words(stream.topic) & COLOR_WORDS] or colors
    return color or _best(colors, "--color-topic", place), depth


def is_aligned(depth: Stream) -> bool:
    return says_aligned(depth.topic) and "infra" not in depth.topic


def _ancestry(links: Mapping[str, Link], frame: str) -> dict[str, Pose]:
    """The frame's pose in itself, and in each frame above it."""
    poses = {}
    pose = np.eye(4)
    while frame not in poses:
        poses[frame] = pose
        if frame not in links or (step := as_pose(links[frame].transform)) is None:
            break
        frame = links[frame].parent
        pose = step @ pose
    return poses


def as_pose(transform: Sequence[float]) -> Pose | None:
    return from_parts(transform[3:], transform[:3])


def between(links: Mapping[str, Link], target: str, source: str) -> Pose | None:
    """Target from source, through their nearest common ancestor."""
    above_target, above_source = _ancestry(links, target), _ancestry(links, source)
    common = next((frame for frame in above_target if frame in above_source), None)
    return None if common is None else np.linalg.inv(above_target[common]) @ above_source[common]
