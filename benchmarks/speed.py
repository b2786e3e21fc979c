"""A warm call, arrays in to arrays out, beside tuned Open3D; and the command from a cold start."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.timing import median_seconds, peak_megabytes
from sphere_normals.io.frames import list_frames, read_frame

DEMO = Path(sn.__file__).parent / "cli" / "demo"
SIZES = ((640, 480), (256, 192), (1280, 720), (1920, 1440))


def _command(*arguments: object) -> None:
    subprocess.run(
        [Path(sys.executable).with_name("sphere-normals"), *map(str, arguments)], check=True, capture_output=True
    )


def main(folder: Path = DEMO) -> None:
    """Times the first frame of a frame folder, resized to each size."""
    files = list_frames(folder)[0][0]
    frame, predictor, inputs, ours = read_frame(files), sn.Predictor.load(), {}, {}
    for size in SIZES:
        depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        inputs[size] = cv2.resize(np.asarray(frame.color), size), depth, frame.camera.resized(*size).matrix
        ours[size] = median_seconds(lambda size=size: predictor(*inputs[size]), 25), peak_megabytes()

    from benchmarks.peers.open3d_normals import open3d_normals

    for size, (seconds, peak) in ours.items():
        peer = median_seconds(lambda size=size: open3d_normals(*inputs[size][1:]), 5)
        print(f"{size}: {1e3 * seconds:.0f} ms, Open3D {1e3 * peer:.0f} ms, {peer / seconds:.1f}x; peak {peak:.0f} MB")

    with tempfile.TemporaryDirectory() as scratch:
        many, out, count = Path(scratch, "many"), Path(scratch, "out"), 200
        for kind, path in (("color", files.color), ("depth", files.depth)):
            (many / kind).mkdir(parents=True)
            for index in range(count):
                shutil.copy(path, many / kind / f"{index}{path.suffix}")
        print(f"--help: {median_seconds(lambda: _command('--help'), 3):.2f} s")
        pair = median_seconds(lambda: _command("predict", files.color, files.depth, "--out", out), 3)
        print(f"predict on a pair, from the second use on: {pair:.1f} s")
        whole = median_seconds(lambda: _command("predict", many, "--out", out, "--no-preview"), 1)
        print(f"predict on a folder, without previews: {1e3 * (whole - pair) / (count - 1):.0f} ms a frame")


if __name__ == "__main__":
    tyro.cli(main)
