"""Errors on a labelled frame folder: ours, ours with a part taken away, and the peers'."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.hard_cases import scan_lines
from benchmarks.peers.open3d_normals import open3d_normals
from benchmarks.peers.opencv_normals import opencv_normals
from sphere_normals.cli.runtime import start_jax
from sphere_normals.data.sources import open_frames
from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.io.conventions import is_known
from sphere_normals.io.images import resize_nearest
from sphere_normals.metrics import angle_deg


def _phone_sized(depth: np.ndarray) -> np.ndarray:
    return resize_nearest(depth, 256, round(256 * depth.shape[0] / depth.shape[1]))


def _on_its_side(predictor: sn.Predictor, frame: Example) -> np.ndarray:
    """The normals of the frame turned by a quarter, turned back."""
    (fx, _, cx), (_, fy, cy), _ = frame.camera.matrix
    matrix = np.array([[fy, 0, cy], [0, fx, frame.camera.width - 1 - cx], [0, 0, 1]])
    camera = sn.Camera(matrix, frame.camera.height, frame.camera.width)
    normals = predictor(np.rot90(frame.color), np.rot90(frame.depth), camera).normals
    x, y, z = np.unstack(np.rot90(normals, -1), axis=-1)
    return np.stack([-y, x, z], -1)


def _jitter_deg(method: Callable[[Example], np.ndarray], frame: Example) -> float:
    """The mean angle between successive answers for a still scene under a Kinect's noise and quantisation."""
    random, answers, exact = np.random.default_rng(0), [], frame.target_depth
    for _ in range(6):
        disparity = np.round(8 * (35.13 * np.asarray(invert(exact)) + random.normal(0, 0.028, exact.shape))) / 8
        color = (frame.color + random.normal(0, 2, frame.color.shape)).clip(0, 255).astype(np.uint8)
        answers.append(method(frame._replace(color=color, depth=35.13 * np.asarray(invert(disparity * (exact > 0))))))
    return float(angle_deg(np.array(answers[1:]), np.array(answers[:-1]))[:, exact > 0].mean())


def main(folders: tyro.conf.Positional[list[Path]], weights: Path | None = None) -> None:
    """Pixels are pooled within a folder, and folders averaged."""
    start_jax()
    ours = sn.Predictor.load(weights)
    no_cgsa = sn.Predictor(replace(ours.weights, config=replace(ours.weights.config, cgsa=False)))
    methods: dict[str, Callable[[Example], np.ndarray]] = {
        "sphere-normals": lambda frame: ours(frame.color, frame.depth, frame.camera).normals,
        "without colour": lambda frame: ours(None, frame.depth, frame.camera).normals,
        "CGSA off": lambda frame: no_cgsa(frame.color, frame.depth, frame.camera).normals,
        "depth 256 wide": lambda frame: ours(frame.color, _phone_sized(frame.depth), frame.camera).normals,
        "16 scan lines": lambda frame: ours(frame.color, scan_lines(frame.depth), frame.camera).normals,
        "on its side": lambda frame: _on_its_side(ours, frame),
        "without depth": lambda frame: ours(frame.color, 0 * frame.depth, frame.camera).normals,
        "Open3D, tuned": lambda frame: open3d_normals(frame.depth, frame.camera.matrix),
        "OpenCV, tuned": lambda frame: opencv_normals(frame.camera.matrix, *frame.depth.shape)(frame.depth),
    }
    rows = defaultdict(list)
    for folder in folders:
        sums = defaultdict(list)
        for labelled in open_frames(folder):
            frame = labelled.example
            known = is_known(frame.target_normals)
            masks = known, known & (frame.depth > 0), known & (frame.depth == 0)
            for name, method in methods.items():
                angle = np.asarray(angle_deg(method(frame), frame.target_normals))
                sums[name].append([(angle[mask].sum(), mask.sum()) for mask in masks])
        for name, values in sums.items():
            rows[name].append(np.divide(*np.sum(values, 0).T))
    for name, means in rows.items():
        print("{:16} mean {:.2f}°, measured {:.2f}°, holes {:.2f}°".format(name, *np.mean(means, 0)))

    for name in ("sphere-normals", "Open3D, tuned", "OpenCV, tuned"):
        print(f"{name:16} jitter {_jitter_deg(methods[name], frame):.2f}° on the last frame's target depth")


if __name__ == "__main__":
    tyro.cli(main)
