"""One frame: warm calls through each interface, arrays in to arrays out, beside the peers; and from a cold start."""

import functools
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.timing import SIZES, Size, Work, command, print_table, race
from sphere_normals.cli.runtime import start_jax

DEMO = Path(sn.__file__).parent / "cli" / "demo"
BATCH = 16


class Frame(NamedTuple):
    color: np.ndarray
    depth: np.ndarray
    matrix: np.ndarray


def _resized(folder: Path, size: Size) -> Frame:
    from sphere_normals.io.images import resize_nearest, resize_smooth

    color, depth, camera, *_ = sn.open_capture(folder)[0]
    matrix = np.asarray(camera.resized(*size).matrix, np.float32)
    return Frame(resize_smooth(np.asarray(color), *size), resize_nearest(depth, *size), matrix)


# Each contender imports its own libraries, so that its peak memory is its own.
def _call(frame: Frame, _: Path) -> Work:
    start_jax()
    return functools.partial(sn.Predictor.load(), *frame)


def _batch(frame: Frame, folder: Path) -> Work:
    return _call(Frame(*(np.stack([array] * BATCH) for array in frame)), folder)


def _stablehlo(frame: Frame, folder: Path) -> Work:
    start_jax()
    import jax

    from sphere_normals.compiling import FOR_PREDICTION

    exported = jax.export.deserialize(bytearray((folder / "model.stablehlo").read_bytes()))
    model = jax.jit(exported.call, compiler_options=FOR_PREDICTION)
    return lambda: jax.device_get(model(*frame))


def _onnx(frame: Frame, folder: Path) -> Work:
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    return lambda: session.run(None, dict(zip(("color", "depth", "intrinsics"), frame, strict=True)))


def _twin(frame: Frame, _: Path) -> Work:
    """It has the working grid alone, so it is spared the pooling and the upsampling."""
    import torch

    from sphere_normals.inference.weights import BUNDLED, load_weights
    from sphere_normals.models.pipeline import working_factor
    from sphere_normals.torch_twin import to_torch

    twin = to_torch(load_weights(BUNDLED["fast"]))
    step, stride = working_factor(frame.depth.size, twin.config), twin.config.stride
    grid = tuple(slice(0, side // (step * stride) * step * stride, step) for side in frame.depth.shape)
    arrays = frame.color[grid] / np.float32(255), frame.depth[grid], frame.matrix / np.float32([[step], [step], [1]])
    return functools.partial(torch.inference_mode()(twin), *(torch.tensor(array)[None] for array in arrays))


def _open3d(frame: Frame, _: Path) -> Work:
    from benchmarks.peers.open3d_normals import open3d_normals

    return functools.partial(open3d_normals, frame.depth, frame.matrix)


def _opencv(frame: Frame, _: Path) -> Work:
    from benchmarks.peers.opencv_normals import opencv_normals

    return functools.partial(opencv_normals(frame.matrix, *frame.depth.shape), frame.depth)


_CONTENDERS: dict[str, tuple[Callable[[Frame, Path], Work], int]] = {  # With the frames that a call takes.
    "Python call": (_call, 1),
    f"Batch of {BATCH}, a frame": (_batch, BATCH),
    "StableHLO in JAX": (_stablehlo, 1),
    "ONNX Runtime": (_onnx, 1),
    "PyTorch twin": (_twin, 1),
    "Open3D, tuned": (_open3d, 1),
    "OpenCV, tuned": (_opencv, 1),
}


def _warm(frame: Frame, folder: Path, rounds: int) -> Iterator[str]:
    """Times as multiples of the Python call's, too."""
    for name in ("model.stablehlo", "model.onnx"):
        command("export", "--out", folder / name, "--size", *frame.depth.shape[::-1])
    costs = race({name: functools.partial(one, frame, folder) for name, (one, _) in _CONTENDERS.items()}, rounds)
    for name, (seconds, megabytes) in costs.items():
        seconds /= _CONTENDERS[name][1]
        yield f"{1e3 * seconds:.0f} ms, {seconds / costs['Python call'].seconds:.1f}x, {megabytes / 1e3:.1f} GB"


def _cold(frame: Frame, folder: Path) -> Iterator[str]:
    from sphere_normals.io.images import as_millimetres, encode_image, write_png

    (folder / "color.jpg").write_bytes(encode_image(frame.color, ".jpg"))
    write_png(folder / "depth.png", as_millimetres(frame.depth))
    arguments = (
        "predict",
        folder / "color.jpg",
        folder / "depth.png",
        "--fov",
        60,
        "--out",
        folder / "out",
        "--overwrite",
    )
    first, *later = (command(*arguments) for _ in range(4))
    for seconds, megabytes in (first, map(statistics.median, zip(*later, strict=True))):
        yield f"{seconds:.1f} s, {megabytes / 1e3:.1f} GB"


def main(folder: Path = DEMO, sizes: tuple[Size, ...] = SIZES, rounds: int = 5) -> None:
    """On the first frame of a capture, resized. JAX uses a GPU if it has one."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Several processes share it.
    columns = [["", "`predict` on a pair, first use", "From the second use on", *_CONTENDERS]]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(scratch, "cache"))
        for size in sizes:
            frame, own = _resized(folder, size), Path(tempfile.mkdtemp(dir=scratch))
            columns.append(["{}x{}".format(*size), *_cold(frame, own), *_warm(frame, own, rounds)])
    print_table(zip(*columns, strict=True))
    print(f"--help: {statistics.median(command('--help').seconds for _ in range(5)):.2f} s\n")


if __name__ == "__main__":
    tyro.cli(main)
