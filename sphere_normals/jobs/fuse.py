"""Targets for a posed capture by multi-view fusion, as the papers' were made."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.layouts.frame_folder import write_frame
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.io.conventions import is_known, unit_or_zero
from sphere_normals.jobs.config import FuseOptions
from sphere_normals.jobs.workers import each
from sphere_normals.metrics import angle_deg
from sphere_normals.outputs.folders import FolderKind, claimed, refuse_inputs_inside
from sphere_normals.outputs.meta import describe_convention
from sphere_normals.reconstruction.casting import Caster
from sphere_normals.reconstruction.icp import Aligner
from sphere_normals.reconstruction.scan import Scan, raw_scan
from sphere_normals.reconstruction.volume import Volume

_FUSION = FolderKind("fuse", ("color", "depth", "target_normals", "target_depth", "intrinsics", "pose"))
_AGREEMENT_DEG, _CREASE_DEG = 20, 25
_TWO_FRAMES = 1.1  # A weight in the volume that one frame cannot give.
_REACH = 2  # Voxels.
_LEAST_FRAMES, _WITNESSES = 6, 32


class Fused(NamedTuple):
    frames: int
    labelled_share: float  # Of their pixels.
    halves_differ_deg: float  # The mean, where there is a target. The target's own error is about half of it.
    faults: list[str]


def _clear_of_creases(depth: np.ndarray, normals: np.ndarray, reach: int) -> Bool[np.ndarray, "h w"]:
    """Fusion rounds every edge by a few voxels."""
    clear = cv2.erode((depth > 0).astype(np.uint8), np.ones((reach + 1, reach + 1))) > 0
    for axis in (0, 1):
        ahead, behind = (
            np.clip(np.arange(depth.shape[axis]) + step, 0, depth.shape[axis] - 1) for step in (reach, -reach)
        )
        clear &= np.asarray(angle_deg(normals.take(ahead, axis), normals.take(behind, axis))) < _CREASE_DEG
        clear &= np.abs(depth.take(ahead, axis) + depth.take(behind, axis) - 2 * depth) < 0.03 * depth
    return clear


def _seen_empty(
    points: Float[np.ndarray, "n 3"], pose: Pose, witnesses: Sequence[tuple[Scan, Pose]], margin: float
) -> Bool[np.ndarray, "n"]:
    """Whether other frames looked through the far half of each point's ray. If not, something may hide there."""
    shares = np.linspace(0.5, 1, 8)[:, None, None] * (1 - margin / points[:, 2:])
    samples = (shares * points).reshape(-1, 3).astype(np.float32)
    unseen = np.arange(len(samples))
    for scan, their_pose in witnesses:
        theirs_from_ours = (np.linalg.inv(their_pose) @ pose).astype(np.float32)
        x, y, z = scan.matrix @ (theirs_from_ours[:3, :3] @ samples[unseen].T + theirs_from_ours[:3, 3:])
        column, row = np.round(np.stack([x, y]) / np.maximum(z, 1e-3)).astype(int)
        inside = (z > 0) & (row >= 0) & (row < scan.depth.shape[0]) & (column >= 0) & (column < scan.depth.shape[1])
        unseen = unseen[~(inside & (scan.depth[row * inside, column * inside] > z))]
    return np.bincount(unseen % max(len(points), 1), minlength=len(points)) == 0


def _targets(
    measured: np.ndarray,
    camera: Camera,
    pose: Pose,
    scenes: Sequence[Caster],
    witnesses: Sequence[tuple[Scan, Pose]],
    voxel: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Depth and normals where they are reliable, and there the angles between the two halves."""
    (depth, normals), (_, even), (_, odd) = (scene.cast(camera, pose) for scene in scenes)
    reach = (
        max(round(_REACH * voxel * float(camera.matrix[0, 0]) / np.median(depth[depth > 0])), 1) if depth.any() else 1
    )
    good = is_known(even) & is_known(odd) & _clear_of_creases(depth, normals, reach)
    # A mesh's normals are as rough as its voxels. Clear of creases, they can be averaged over the same reach.
    normals, even, odd = (unit_or_zero(cv2.blur(x, (2 * reach + 1,) * 2)) for x in (normals, even, odd))
    difference = np.asarray(angle_deg(even, odd))
    good &= is_known(normals) & is_known(odd) & (difference < _AGREEMENT_DEG)
    good &= (measured == 0) | (
        np.abs(measured - depth) < 0.05 * depth
    )  # Else something moved, or was too thin to fuse.
    holes = good & (measured == 0)
    good[holes] = _seen_empty(np.asarray(back_project(depth, camera))[holes], pose, witnesses, 4 * voxel)
    return depth * good, normals * good[..., None], difference[good]


class _Model(NamedTuple):
    poses: dict[int, Pose]  # Refined, by the frame's index in the capture.
    scenes: list[Caster]  # Fused from all frames, from the even ones and from the odd ones.
    witnesses: list[tuple[Scan, Pose]]


def _usable_poses(capture: Capture, max_depth: float) -> tuple[dict[int, Pose], list[str]]:
    """Those of the frames that can be fused, and a line for each that cannot."""
    if not capture.one_world:
        raise InputError("this is a tree of captures; fuse them one at a time")
    poses = {i: shot.world_from_camera for i, shot in enumerate(capture.shots) if shot.world_from_camera is not None}
    if len(poses) < _LEAST_FRAMES:
        raise InputError(f"fusion needs {_LEAST_FRAMES} frames with poses, but there are {len(poses)}; see --poses")

    def fault_of(index: int) -> str | None:
        try:
            has_depth = raw_scan(capture[index], max_depth).depth.any()
        except InputError as fault:
            return str(fault)
        return None if has_depth else f"{capture.shots[index].depth}: no depth within --max-depth"

    faults = {index: fault for index, fault in zip(poses, each(fault_of, poses, "checking"), strict=True) if fault}
    if len(poses) - len(faults) < _LEAST_FRAMES:
        raise InputError(next(iter(faults.values())))
    return {index: pose for index, pose in poses.items() if index not in faults}, list(faults.values())


def _fused_model(capture: Capture, poses: dict[int, Pose], options: FuseOptions) -> _Model:
    indices = list(poses)

    def scan(index: int) -> Scan:
        return raw_scan(capture[index], options.max_depth)

    def fused(some: Sequence[int]) -> Mesh:
        volume = Volume(options.voxel)
        for index, one in zip(some, each(scan, some, "fusing"), strict=True):
            volume.add(one, poses[index])
        return volume.mesh(_TWO_FRAMES)

    for _ in range(options.refinements):
        aligner = Aligner(fused(indices), options.voxel)
        scans = zip(indices, each(scan, indices, "aligning"), strict=True)
        poses = {index: aligner.align(one, poses[index]) for index, one in scans}
    scenes = [Caster(fused(some)) for some in (indices, indices[::2], indices[1::2])]
    witnesses = [(scan(index), poses[index]) for index in indices[:: 1 + len(indices) // _WITNESSES]]
    return _Model(poses, scenes, witnesses)


def _write_frames(out: Path, capture: Capture, model: _Model, voxel: float) -> tuple[float, float]:
    """Returns the share of the pixels that have a target, and there the mean angle between the halves."""

    def write(index: int) -> tuple[float, float, float]:
        frame, pose = capture[index], model.poses[index]
        camera = frame.camera.resized(*frame.depth.shape[::-1])
        depth, normals, differences = _targets(frame.depth, camera, pose, model.scenes, model.witnesses, voxel)
        images = {"color": frame.color, "depth": frame.depth, "target_depth": depth, "target_normals": normals}
        write_frame(out, frame.stem, images, frame.camera, pose)
        return depth.size, differences.size, float(differences.sum())

    pixels, labelled, difference = np.sum(list(each(write, model.poses, "labelling")), 0).tolist()
    if not labelled:
        raise InputError(
            "the frames do not fuse; check the depth's unit, the intrinsics, and that poses are world from camera"
        )
    return labelled / pixels, difference / labelled


def fuse_capture(capture: Capture, out: str | os.PathLike[str], options: FuseOptions = FuseOptions()) -> Fused:
    """Writes a labelled frame folder. Frames are read again for each pass, so memory follows the scene's size alone."""
    refuse_inputs_inside(Path(out), (path for shot in capture.shots for path in shot.files))
    with claimed(Path(out), _FUSION) as folder:
        if "frames" in (folder.earlier or ()) and not options.overwrite:
            folder.refuse("a finished fusion")
        poses, faults = _usable_poses(capture, options.max_depth)
        model = _fused_model(capture, poses, options)
        settings = {name: value for name, value in asdict(options).items() if name != "overwrite"}
        record = {
            "convention": describe_convention(),
            "stems": [capture.shots[index].stem for index in poses],
            "settings": settings,
        }
        folder.clear()  # Of a fusion that was stopped, nothing can be used.
        folder.write_record(record)
        labelled_share, halves_differ_deg = _write_frames(folder.path, capture, model, options.voxel)
        result = Fused(len(poses), labelled_share, halves_differ_deg, [*capture.faults, *faults])
        folder.write_record(record | result._asdict())
    return result
