"""Varied frames: warm calls through each interface, from arrays to arrays, beside the peers; and from a cold start."""

import functools
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.frames import rendered, spread_over
from benchmarks.timing import SIZES, Cost, Size, Work, command, median_cost, print_table, race_on_cases
from sphere_normals.cli.runtime import start_jax
from sphere_normals.frames.frame import Frame

_BATCH = 8
_OURS, _ONNX, _PEER = "Python call", "ONNX Runtime", "Open3D, tuned"


class Arrays(NamedTuple):
    """By the names that an exported model gives its inputs."""

    color: np.ndarray
    depth: np.ndarray
    intrinsics: np.ndarray


type Answer = Callable[[Arrays], Work]  # Makes a frame ready, outside the clock.


def _resized(frame: Frame, size: Size) -> Arrays:
    from sphere_normals.io.images import resize_nearest, resize_smooth

    matrix = np.asarray(frame.camera.resized(*size).matrix, np.float32)
    return Arrays(resize_smooth(np.asarray(frame.color), *size), resize_nearest(frame.depth, *size), matrix)


# Each contender imports its own libraries, so that its peak memory is its own. It is given the exports' folder.
def _call(_: Path, weights: str = "fast") -> Answer:
    start_jax()
    predictor = sn.Predictor.load(weights)

    def ready(frame: Arrays) -> Work:
        height, width = frame.depth.shape[-2:]
        camera = sn.Camera(frame.intrinsics, width, height)  # A stretched frame's bare K would be refused.
        return functools.partial(predictor, frame.color, frame.depth, camera)

    return ready


def _batch(exports: Path) -> Answer:
    ready = _call(exports)
    return lambda frame: ready(Arrays(*(np.stack([array] * _BATCH) for array in frame)))


def _stablehlo(exports: Path) -> Answer:
    start_jax()
    import jax

    from sphere_normals.compiling import FOR_PREDICTION

    exported = jax.export.deserialize(bytearray((exports / "model.stablehlo").read_bytes()))
    model = jax.jit(exported.call, compiler_options=FOR_PREDICTION)
    return lambda frame: lambda: jax.device_get(model(*frame))


def _onnx(exports: Path) -> Answer:
    import onnxruntime

    session = onnxruntime.InferenceSession(exports / "model.onnx", providers=["CPUExecutionProvider"])
    return lambda frame: functools.partial(session.run, None, frame._asdict())


def _twin(_: Path) -> Answer:
    """It has the working grid alone, so it is spared the pooling and the upsampling."""
    import torch

    from sphere_normals.inference.weights import load_weights
    from sphere_normals.models.pipeline import working_factor
    from sphere_normals.torch_twin import to_torch

    twin = to_torch(load_weights("fast"))

    def ready(frame: Arrays) -> Work:
        step = working_factor(frame.depth.size, twin.config)
        cell = step * twin.config.stride
        grid = tuple(slice(0, side // cell * cell, step) for side in frame.depth.shape)
        matrix = frame.intrinsics / np.float32([[step], [step], [1]])
        arrays = frame.color[grid] / np.float32(255), frame.depth[grid], matrix
        return functools.partial(torch.inference_mode()(twin), *(torch.tensor(array)[None] for array in arrays))

    return ready


def _open3d(_: Path) -> Answer:
    from benchmarks.peers.open3d_normals import open3d_normals

    return lambda frame: functools.partial(open3d_normals, frame.depth, frame.intrinsics)


def _opencv(_: Path) -> Answer:
    from benchmarks.peers.opencv_normals import opencv_normals

    return lambda frame: functools.partial(opencv_normals(frame.intrinsics, *frame.depth.shape), frame.depth)


class Contender(NamedTuple):
    load: Callable[[Path], Answer]
    frames_a_call: int = 1

    def prepare(self, exports: Path, frames: Sequence[Arrays]) -> list[Work]:
        return list(map(self.load(exports), frames))


_CONTENDERS = {
    _OURS: Contender(_call),
    f"Batch of {_BATCH}, a frame": Contender(_batch, _BATCH),
    "StableHLO in JAX": Contender(_stablehlo),
    _ONNX: Contender(_onnx),
    "PyTorch twin": Contender(_twin),
    "`sharp`": Contender(functools.partial(_call, weights="sharp")),
    _PEER: Contender(_open3d),
    "OpenCV, tuned": Contender(_opencv),
}


def _warm(frames: Sequence[Arrays], size: Size, exports: Path, rounds: int) -> dict[str, list[Cost]]:
    """For each contender, the cost of each frame."""
    for name in ("model.stablehlo", "model.onnx"):
        command("export", "--out", exports / name, "--size", *size)
    prepared = {name: functools.partial(one.prepare, exports, frames) for name, one in _CONTENDERS.items()}
    return {
        name: [cost._replace(seconds=cost.seconds / _CONTENDERS[name].frames_a_call) for cost in costs]
        for name, costs in race_on_cases(prepared, len(frames), rounds).items()
    }


def _ratio(costs: Sequence[Cost], unit: Sequence[Cost]) -> str:
    """Frame by frame: the median, and the range."""
    ratios = [cost.seconds / own.seconds for cost, own in zip(costs, unit, strict=True)]
    return f"{statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"


def _warm_cells(costs: dict[str, list[Cost]]) -> Iterator[str]:
    for own in costs.values():
        typical = median_cost(own)
        yield f"{1e3 * typical.seconds:.0f} ms, {typical.megabytes / 1e3:.1f} GB"
    yield _ratio(costs[_PEER], costs[_OURS])
    yield _ratio(costs[_PEER], costs[_ONNX])
    yield _ratio(costs["`sharp`"], costs[_PEER])


def _cold_cells(frame: Arrays, folder: Path) -> Iterator[str]:
    from sphere_normals.io.images import as_millimetres, encode_image, write_png

    color, depth = folder / "color.jpg", folder / "depth.png"
    color.write_bytes(encode_image(frame.color, ".jpg"))
    write_png(depth, as_millimetres(frame.depth))
    first, *later = (command("predict", color, depth, "--fov", 60, "--out", folder / str(run)) for run in range(4))
    for cost in (first, median_cost(later)):
        yield f"{cost.seconds:.1f} s, {cost.megabytes / 1e3:.1f} GB"


def main(
    folders: tyro.conf.Positional[tuple[Path, ...]] = (),
    frames: int = 6,
    sizes: tuple[Size, ...] = SIZES,
    rounds: int = 1,
) -> None:
    """On so many frames of these captures, or else of rendered rooms, resized. JAX uses a GPU if it has one."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Several processes share it.
    ratios = "Open3D over the call", "Open3D over ONNX Runtime", "`sharp` over Open3D"
    columns = [["", "`predict` on a pair, first use", "From the second use on", *_CONTENDERS, *ratios]]
    with tempfile.TemporaryDirectory() as scratch:
        originals = spread_over(folders or [rendered(Path(scratch, "rooms"), frames)], frames)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(scratch, "cache"))
        for size in sizes:
            resized = [_resized(frame, size) for frame in originals]
            own = Path(tempfile.mkdtemp(dir=scratch))
            cold = list(_cold_cells(resized[0], own))
            columns.append(["{}x{}".format(*size), *cold, *_warm_cells(_warm(resized, size, own, rounds))])
    print_table(zip(*columns, strict=True))
    print(f"--help: {statistics.median(command('--help').seconds for _ in range(5)):.2f} s\n")


if __name__ == "__main__":
    tyro.cli(main)
