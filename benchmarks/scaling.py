"""Time and memory of the commands on a frame folder, at one size and at ten times the frames."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.timing import command, median_seconds
from sphere_normals.evaluation.boundaries import count_matches, suppress_non_maxima
from sphere_normals.geometry.filters import DOWN, RIGHT, correlate
from sphere_normals.io.images import as_millimetres, encode_image, read_labels, resize_nearest, resize_smooth, write_png
from sphere_normals.synthetic.labels import boundaries

_ROOMS = 5


def _repeated(rooms: Path, out: Path, count: int) -> Path:
    for kind in (path.name for path in rooms.iterdir() if path.is_dir()):
        (out / kind).mkdir(parents=True)
        for index, path in zip(range(count), sorted((rooms / kind).iterdir()) * count, strict=False):
            (out / kind / f"{index}{path.suffix}").hardlink_to(path)
    return out


def _folders(rooms: Path, scratch: Path, frames: int) -> None:
    """A frame's time leaves out that of a run on one frame, which is the start."""
    jobs = {
        "predict": (frames, lambda data, out: command("predict", data, "--no-preview", "--out", out)),
        "data_prep": (frames // 2, lambda data, out: command("folder", data, "--out", out, module="data_prep")),
        "evaluate": (frames // 2, lambda data, out: command("evaluate", "--data", data, "--out", out)),
    }
    for name, (count, run) in jobs.items():
        costs = {}
        for size in (1, 1, count, 10 * count):
            costs[size] = run(_repeated(rooms, scratch / "many", size), scratch / "out")
            shutil.rmtree(scratch / "many")
            shutil.rmtree(scratch / "out")
        for size in (count, 10 * count):
            pace = (costs[size].seconds - costs[1].seconds) / (size - 1)
            print(f"{name}, {size} frames: {1e3 * pace:.0f} ms a frame, peak {costs[size].megabytes:.0f} MB")


def _photograph(rooms: Path, scratch: Path) -> None:
    frame = sn.open_capture(rooms)[0]
    (scratch / "large.jpg").write_bytes(encode_image(resize_smooth(np.asarray(frame.color), 4032, 3024), ".jpg"))
    write_png(scratch / "large.png", as_millimetres(resize_nearest(frame.depth, 4032, 3024)))
    for options in ((), ("--also", "points", "mesh")):
        cost = command("predict", scratch / "large.jpg", scratch / "large.png", "--out", scratch / "large", *options)
        print("4032x3024", *options, f"{cost.seconds:.0f} s, peak {cost.megabytes:.0f} MB")


def _boundaries(rooms: Path) -> None:
    """A blurred, shifted and noisy answer, which has candidates at every threshold."""
    truth = np.asarray(boundaries(read_labels(rooms / "instances" / "000000.png")))
    answer = np.roll(truth, 2, 1) * 2.0 + np.random.default_rng(0).normal(0.1, 0.8, truth.shape)
    for axis in (RIGHT, DOWN):
        answer = correlate(answer, (0.1, 0.25, 0.3, 0.25, 0.1), axis)
    start = time.perf_counter()
    counts = count_matches(suppress_non_maxima(np.asarray(answer).clip(0, 1)), truth)
    print(f"boundaries: {time.perf_counter() - start:.1f} s for up to {counts[0, 1]} pixels against {counts[0, 2]}")


def main(frames: int = 100) -> None:
    """On rendered rooms of 640x480, repeated."""
    with tempfile.TemporaryDirectory() as folder:
        scratch, rooms = Path(folder), Path(folder, "rooms")
        command("render", "--count", _ROOMS, "--quality", "training", "--out", rooms)
        _folders(rooms, scratch, frames)  # First: a command's peak memory counts ours at the time that it starts.
        _photograph(rooms, scratch)
        predictor, loaded = sn.Predictor.load(), list(sn.open_capture(rooms))
        network = median_seconds(lambda: [predictor(*frame[:3]) for frame in loaded]) / _ROOMS
        print(f"the network alone: {1e3 * network:.0f} ms a frame")
        _boundaries(rooms)


if __name__ == "__main__":
    tyro.cli(main)
