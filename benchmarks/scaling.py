"""Many frames: time and memory of each command on a folder, at several sizes and at ten times the frames."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.frames import repeated
from benchmarks.timing import SIZES, Cost, Size, command, median_seconds, print_table
from sphere_normals.captures.layouts.frame_folder import write_frame
from sphere_normals.cli.runtime import start_jax
from sphere_normals.evaluation.boundaries import count_matches, suppress_non_maxima
from sphere_normals.geometry.registration import register_depth
from sphere_normals.io.images import as_millimetres, encode_image, read_labels, resize_nearest, resize_smooth, write_png
from sphere_normals.synthetic.labels import boundaries

_ROOMS, _USUAL = 4, (640, 480)


def _circled(rooms: Path, out: Path, count: int) -> Path:
    """The first room's depth, from poses on a small circle."""
    frame = sn.open_capture(rooms)[0]
    for index, angle in enumerate(np.linspace(0, 6, count)):
        pose, way = np.eye(4), np.array([np.cos(angle), np.sin(angle), 0])
        pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(0.1 * way)[0], 0.15 * way
        depth = register_depth(frame.depth, frame.camera, frame.camera, np.linalg.inv(pose))
        write_frame(out, str(index), {"depth": np.asarray(depth)}, frame.camera, pose)
    return out


def _render(size: Size, count: int, out: Path) -> Cost:
    return command(
        "render", "--count", count, "--quality", "training", "--width", size[0], "--height", size[1], "--out", out
    )


class Job(NamedTuple):
    run: Callable[[Path, Size, int, Path], Cost]  # From rendered rooms, their size, a count and a scratch folder.
    share: float  # Of `--frames`, which is then its usual number.
    fewest: int = 1


def _on_folder(*words: str, lay_out: Callable = repeated, module: str = "sphere_normals") -> Callable[..., Cost]:
    return lambda rooms, _, count, scratch: command(
        *words, lay_out(rooms, scratch / "in", count), "--out", scratch / "out", module=module
    )


_JOBS = {
    "predict --no-preview": Job(_on_folder("predict", "--no-preview"), 1),
    "data_prep folder": Job(_on_folder("folder", module="data_prep"), 0.5),
    "evaluate": Job(_on_folder("evaluate", "--data"), 0.5),
    "fuse": Job(_on_folder("fuse", lay_out=_circled), 0.1, fewest=6),
    "render --quality training": Job(lambda _, size, count, scratch: _render(size, count, scratch), 0.06),
}


def _paces(job: Job, rooms: Path, size: Size, frames: int) -> Iterator[str]:
    """A frame's time leaves out that of the shortest run, which is the start. The first of those may compile."""

    def run(count: int) -> Cost:
        with tempfile.TemporaryDirectory(dir=rooms.parent) as scratch:
            return job.run(rooms, size, count, Path(scratch))

    start = min(run(job.fewest).seconds for _ in range(2))
    usual = max(round(job.share * frames * (np.prod(_USUAL) / np.prod(size)) ** 0.5), 2)
    for count in (usual, 10 * usual) if size == _USUAL else (usual,):
        seconds, megabytes = run(job.fewest + count)
        yield f"{1e3 * (seconds - start) / count:.0f} ms, {megabytes / 1e3:.1f} GB"


def _network_alone(rooms: Path) -> str:
    predictor, frames = sn.Predictor.load(), list(sn.open_capture(rooms))
    seconds = median_seconds(lambda: [predictor(frame.color, frame.depth, frame.camera) for frame in frames], 5)
    return f"{1e3 * seconds / len(frames):.0f} ms"


def _table(rooms: dict[Size, Path], frames: int) -> Iterator[list[str]]:
    widths = {size: 1 + (size == _USUAL) for size in rooms}
    yield ["", *(name for size in rooms for name in ("{}x{}".format(*size), "Ten times the frames")[: widths[size]])]
    yield [
        "The Python call",
        *(cell for size, path in rooms.items() for cell in (_network_alone(path), "")[: widths[size]]),
    ]
    for name, job in _JOBS.items():
        yield [f"`{name}`", *(cell for size, path in rooms.items() for cell in _paces(job, path, size, frames))]


def _photograph(rooms: Path, scratch: Path) -> None:
    frame = sn.open_capture(rooms)[0]
    (scratch / "large.jpg").write_bytes(encode_image(resize_smooth(np.asarray(frame.color), 4032, 3024), ".jpg"))
    write_png(scratch / "large.png", as_millimetres(resize_nearest(frame.depth, 4032, 3024)))
    run = functools.partial(
        command, "predict", scratch / "large.jpg", scratch / "large.png", "--fov", 60, "--out", scratch / "large"
    )
    for options in ((), ("--also", "points", "mesh")):
        print("4032x3024", *options, f"peaks at {run(*options, '--overwrite').megabytes / 1e3:.1f} GB")


def _boundaries(rooms: Path) -> None:
    """A blurred, shifted and noisy answer, which has candidates at every threshold."""
    truth = np.asarray(boundaries(resize_nearest(read_labels(rooms / "instances" / "000000.png"), *_USUAL)))
    answer = cv2.GaussianBlur(
        np.roll(truth, 2, 1) * 2.0 + np.random.default_rng(0).normal(0.1, 0.8, truth.shape), (5, 5), 1.2
    )
    start = time.perf_counter()
    counts = count_matches(suppress_non_maxima(answer.clip(0, 1).astype(np.float32)), truth)
    print(f"boundaries: {time.perf_counter() - start:.1f} s for up to {counts[0, 1]} pixels against {counts[0, 2]}\n")


def main(sizes: tuple[Size, ...] = SIZES, frames: int = 100) -> None:
    """On rendered rooms, repeated. `frames` is for `predict` at 640x480; slower jobs and larger sizes get fewer."""
    start_jax()
    with tempfile.TemporaryDirectory() as folder:
        rooms = {size: Path(folder, "{}x{}".format(*size)) for size in sizes}
        for size, path in rooms.items():
            _render(size, _ROOMS, path)
        print_table(_table(rooms, frames))
        _photograph(usual := rooms.get(_USUAL, rooms[sizes[0]]), Path(folder))
        _boundaries(usual)


if __name__ == "__main__":
    tyro.cli(main)
