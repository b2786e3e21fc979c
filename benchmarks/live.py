"""A predictor that is left running: crops of changing size, a long steady loop, and ROS messages in and out."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import psutil
import tyro

import sphere_normals as sn
from benchmarks import ros_messages
from benchmarks.frames import DEMO
from benchmarks.timing import Work, print_table
from sphere_normals.frames.frame import Frame
from sphere_normals.io.images import as_millimetres
from sphere_normals.ros.answering import answer
from sphere_normals.ros.inbox import Inputs

_LEAST_SIDE = 64
_STRETCHES = 5  # Rows of a table, so that any drift shows.


@dataclass(frozen=True)
class Options:
    """A count of 0 skips its part."""

    weights: str = "fast"
    sizes: int = 200
    """Crops, each of another size."""
    calls: int = 10_000
    """On the whole frame."""
    messages: int = 200
    """Frames as ROS messages, taking turns with the bare call."""


def _seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _held() -> str:
    return f"{psutil.Process().memory_info().rss / 1e6:.0f} MB"


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms"


def _stretches(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), min(_STRETCHES, count))


def _changing_sizes(predictor: sn.Predictor, frame: Frame, count: int) -> Iterator[list[object]]:
    random, camera = np.random.default_rng(0), frame.camera
    widths, heights = (random.permutation(np.arange(_LEAST_SIDE, side)) for side in (camera.width, camera.height))

    def crop_seconds(number: int) -> float:
        width, height = int(widths[number % len(widths)]), int(heights[number % len(heights)])
        left, top = random.integers(camera.width - width), random.integers(camera.height - height)
        window = np.s_[top : top + height, left : left + width]
        own_camera = camera.cropped(left, top, width, height)
        return _seconds(lambda: predictor(frame.color[window], frame.depth[window], own_camera))

    yield ["Sizes", "Median", "Slowest", "Over a second", "Memory held"]
    for stretch in _stretches(count):
        times = np.array([crop_seconds(number) for number in stretch])
        figures = _milliseconds(np.median(times)), _milliseconds(times.max()), (times > 1).sum()
        yield [f"{stretch[0] + 1} to {stretch[-1] + 1}", *figures, _held()]


def _steady_loop(predictor: sn.Predictor, frame: Frame, count: int) -> Iterator[list[object]]:
    def row(name: str, times: np.ndarray) -> list[object]:
        median, slow = np.percentile(times, (50, 99))
        return [name, _milliseconds(median), _milliseconds(slow), f"{slow / median:.2f}x", _held()]

    def call() -> None:
        predictor(frame.color, frame.depth, frame.camera)

    call()
    times = np.zeros(count)
    yield ["Calls", "Median", "99th percentile", "Ratio", "Memory held"]
    for stretch in _stretches(count):
        times[stretch] = [_seconds(call) for _ in stretch]
        yield row(f"{stretch[0] + 1} to {stretch[-1] + 1}", times[stretch])
    yield row("All", times)


def _messages(predictor: sn.Predictor, frame: Frame, count: int) -> Iterator[list[object]]:
    millimetres, camera = as_millimetres(frame.depth), frame.camera
    inputs = Inputs(
        ros_messages.image(frame.color, "rgb8"),
        ros_messages.image(millimetres, "16UC1"),
        ros_messages.camera_info(camera.matrix, camera.width, camera.height),
    )
    works = lambda: predictor(frame.color, millimetres, camera), lambda: answer(predictor, inputs, ros_messages.TYPES)
    _first, *turns = ([_seconds(work) for work in works] for _ in range(1 + count))
    bare, whole = map(statistics.median, zip(*turns, strict=True))
    yield ["Bare call", "Messages to messages", "Ratio"]
    yield [_milliseconds(bare), _milliseconds(whole), f"{whole / bare:.2f}x"]


def main(options: Options) -> None:
    predictor, frame = sn.Predictor.load(options.weights), sn.open_capture(DEMO)[0]
    print(f"{options.weights}, on a frame of {frame.camera.width}x{frame.camera.height}\n")
    for part, count in ((_changing_sizes, options.sizes), (_steady_loop, options.calls), (_messages, options.messages)):
        if count:
            print_table(part(predictor, frame, count))


if __name__ == "__main__":
    main(tyro.cli(Options, description=__doc__))
