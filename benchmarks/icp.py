"""Ways to align two of our clouds with Open3D, on the neighbouring frames of a posed capture."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro
from open3d.geometry import PointCloud
from open3d.pipelines import registration

import sphere_normals as sn
from benchmarks.timing import print_table
from sphere_normals.cli.runtime import start_jax
from sphere_normals.frames.frame import Frame, Pose

# The recipe of docs/live.md. Lengths are metres.
_POINTS = 10_000
_COARSE_VOXEL = 0.05
_COARSE_REACH = 0.2
_FINE_REACHES = (0.05, 0.02)

_HUBER = 0.01  # About a sensor's noise at 2 m.
_LOST = 0.1  # Far more than a pair of true poses is off.

type Refine = Callable[[PointCloud, PointCloud, float, Pose], registration.RegistrationResult]


class Clouds(NamedTuple):
    whole: PointCloud
    surest_half: PointCloud
    world_from_camera: Pose


def _clouds(predictor: sn.Predictor, frame: Frame) -> Clouds:
    if frame.world_from_camera is None:
        raise SystemExit(f"{frame.stem} has no pose")
    result = predictor(frame.color, frame.depth, frame.camera)
    whole = sn.surface_of(result, frame.camera)
    surest_half = sn.surface_of(result, frame.camera, max_error_deg=float(np.median(result.expected_error_deg)))
    return Clouds(sn.to_open3d(whole), sn.to_open3d(surest_half), frame.world_from_camera)


def _target_from_source(source: PointCloud, target: PointCloud, refine: Refine) -> Pose:
    source, target = (cloud.uniform_down_sample(1 + len(cloud.points) // _POINTS) for cloud in (source, target))
    coarse = [cloud.voxel_down_sample(_COARSE_VOXEL) for cloud in (source, target)]
    pose = registration.registration_icp(*coarse, _COARSE_REACH).transformation
    for reach in _FINE_REACHES:
        pose = refine(source, target, reach, pose).transformation
    return pose


def main(capture: tyro.conf.Positional[Path], reading: tyro.conf.OmitArgPrefixes[sn.ReadOptions]) -> None:
    """Each pair starts with no motion, and is scored by where it puts the camera."""
    start_jax()
    generalized = registration.registration_generalized_icp
    robust = registration.TransformationEstimationPointToPlane(registration.HuberLoss(_HUBER))
    to_plane = functools.partial(registration.registration_icp, estimation_method=robust)
    clouds = map(functools.partial(_clouds, sn.Predictor.load()), sn.open_capture(capture, options=reading))
    errors = defaultdict(list)
    for target, source in itertools.pairwise(clouds):
        true = np.linalg.inv(target.world_from_camera) @ source.world_from_camera
        found = {
            "Generalized": _target_from_source(source.whole, target.whole, generalized),
            "The surest half": _target_from_source(source.surest_half, target.surest_half, generalized),
            "Point to plane": _target_from_source(source.whole, target.whole, to_plane),
        }
        for name, pose in found.items():
            errors[name].append(np.linalg.norm(pose[:3, 3] - true[:3, 3]))
    rows = (
        [name, f"{100 * np.median(off):.1f}", f"{np.greater(off, _LOST).sum()} of {len(off)}", f"{100 * max(off):.0f}"]
        for name, off in errors.items()
    )
    print_table([["", "Median, cm", f"Over {100 * _LOST:.0f} cm", "Worst, cm"], *rows])


if __name__ == "__main__":
    tyro.cli(main)
