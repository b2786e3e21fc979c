"""A warm call, arrays in to arrays out, beside tuned Open3D; and the command from a cold start."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.timing import command, median_seconds, peak_megabytes

DEMO = Path(sn.__file__).parent / "cli" / "demo"
SIZES = ((640, 480), (256, 192), (1280, 720), (1920, 1440))


def main(folder: Path = DEMO) -> None:
    """Times the first frame of a frame folder, resized to each size."""
    capture = sn.open_capture(folder)
    shot, frame, predictor, inputs, ours = capture.shots[0], capture[0], sn.Predictor.load(), {}, {}
    for size in SIZES:
        depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        inputs[size] = cv2.resize(np.asarray(frame.color), size), depth, frame.camera.resized(*size).matrix
        ours[size] = median_seconds(lambda size=size: predictor(*inputs[size]), 25), peak_megabytes()

    from benchmarks.peers.open3d_normals import open3d_normals

    for size, (seconds, peak) in ours.items():
        peer = median_seconds(lambda size=size: open3d_normals(*inputs[size][1:]), 5)
        print(f"{size}: {1e3 * seconds:.0f} ms, Open3D {1e3 * peer:.0f} ms, {peer / seconds:.1f}x; peak {peak:.0f} MB")

    print(f"--help: {median_seconds(lambda: command('--help'), 3):.2f} s")
    with tempfile.TemporaryDirectory() as out:
        pair = median_seconds(lambda: command("predict", shot.color, shot.depth, "--out", out), 3)
    print(f"predict on a pair, from the second use on: {pair:.1f} s")


if __name__ == "__main__":
    tyro.cli(main)
