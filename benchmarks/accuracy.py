"""Errors on a labelled frame folder: ours, ours with a part taken away, and tuned Open3D's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import jax
import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.peers.open3d_normals import open3d_normals
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.sphere import angular_distance
from sphere_normals.geometry.vector import Vec3
from sphere_normals.io.frames import Frame, list_frames, read_frame


def _angle_deg(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.degrees(jax.jit(angular_distance)(Vec3.of(a), Vec3.of(b)))


def _phone_sized(depth: np.ndarray) -> np.ndarray:
    size = (256, round(256 * depth.shape[0] / depth.shape[1]))
    return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _jitter_deg(method: Callable[[Frame], np.ndarray], frame: Frame, exact: np.ndarray) -> float:
    """The mean angle between successive answers for a still scene under a Kinect's noise and quantisation."""
    random, answers = np.random.default_rng(0), []
    for _ in range(6):
        disparity = np.round(8 * (35.13 * np.asarray(invert(exact)) + random.normal(0, 0.028, exact.shape))) / 8
        color = (frame.color + random.normal(0, 2, frame.color.shape)).clip(0, 255).astype(np.uint8)
        answers.append(method(frame._replace(color=color, depth=35.13 * np.asarray(invert(disparity * (exact > 0))))))
    return float(_angle_deg(np.array(answers[1:]), np.array(answers[:-1]))[:, exact > 0].mean())


def main(folders: tyro.conf.Positional[list[Path]], weights: Path | None = None) -> None:
    """Pixels are pooled within a folder, and folders averaged."""
    ours = sn.Predictor.load(weights)
    no_cgsa = sn.Predictor(replace(ours.weights, config=replace(ours.weights.config, cgsa=False)))
    methods: dict[str, Callable[[Frame], np.ndarray]] = {
        "sphere-normals": lambda frame: ours(frame.color, frame.depth, frame.camera).normals,
        "without colour": lambda frame: ours(None, frame.depth, frame.camera).normals,
        "CGSA off": lambda frame: no_cgsa(frame.color, frame.depth, frame.camera).normals,
        "depth 256 wide": lambda frame: ours(frame.color, _phone_sized(frame.depth), frame.camera).normals,
        "Open3D, tuned": lambda frame: open3d_normals(frame.depth, frame.camera.matrix),
    }
    rows = defaultdict(list)
    for folder in folders:
        sums = defaultdict(list)
        for files in list_frames(folder)[0]:
            frame = read_frame(files, 1000)
            coded = cv2.imread(str(folder / "target_normals" / f"{files.stem}.png"), cv2.IMREAD_UNCHANGED)[..., ::-1]
            known, target = coded.any(-1), coded / np.iinfo(coded.dtype).max * 2 - 1
            masks = known, known & (frame.depth > 0), known & (frame.depth == 0)
            for name, method in methods.items():
                angle = _angle_deg(method(frame), target)
                sums[name].append([(angle[mask].sum(), mask.sum()) for mask in masks])
        for name, values in sums.items():
            rows[name].append(np.divide(*np.sum(values, 0).T))
    for name, means in rows.items():
        print("{:16} mean {:.2f}°, measured {:.2f}°, holes {:.2f}°".format(name, *np.mean(means, 0)))

    exact = cv2.imread(str(folder / "target_depth" / f"{files.stem}.png"), cv2.IMREAD_UNCHANGED) / 1000
    for name in ("sphere-normals", "Open3D, tuned"):
        print(f"{name:16} jitter {_jitter_deg(methods[name], frame, exact):.2f}° on the last frame's target depth")


if __name__ == "__main__":
    tyro.cli(main)
