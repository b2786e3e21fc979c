"""Targets for a posed capture by multi-view fusion, as the papers' were made."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.layouts.frame_folder import write_frame
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.jobs.config import FuseOptions
from sphere_normals.jobs.workers import each
from sphere_normals.outputs.folders import FolderKind, claimed, refuse_inputs_inside
from sphere_normals.outputs.meta import describe_convention
from sphere_normals.reconstruction.casting import Caster
from sphere_normals.reconstruction.icp import Aligner
from sphere_normals.reconstruction.scan import Scan, raw_scan
from sphere_normals.reconstruction.targets import Model, targets_of
from sphere_normals.reconstruction.volume import Volume

_FUSION = FolderKind("fuse", ("color", "depth", "target_normals", "target_depth", "intrinsics", "pose"))
_TWO_FRAMES = 1.1  # A weight in the volume that one frame cannot give.
_LEAST_FRAMES = 6  # Each half then has three, of which two must see a surface.
_WITNESSES = 32  # Frames that are kept in memory, to tell where space is empty.


class Fused(NamedTuple):
    frames: int
    labelled_share: float  # Of their pixels.
    halves_differ_deg: float  # The mean, where there is a target. The target's own error is about half of it.
    faults: list[str]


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


def _fused_model(capture: Capture, poses: dict[int, Pose], options: FuseOptions) -> Model:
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
    whole, even, odd = (Caster(fused(some)) for some in (indices, indices[::2], indices[1::2]))
    witnesses = [(scan(index), poses[index]) for index in indices[:: 1 + len(indices) // _WITNESSES]]
    return Model(poses, whole, even, odd, witnesses, options.voxel)


def _write_frames(out: Path, capture: Capture, model: Model) -> tuple[float, float]:
    """Returns the share of the pixels that have a target, and there the mean angle between the halves."""

    def write(index: int) -> tuple[float, float, float]:
        frame = capture[index]
        pose = model.poses[index]
        targets = targets_of(model, frame.depth, frame.camera.for_shape(frame.depth.shape), pose)
        images = {"color": frame.color, "depth": frame.depth}
        images |= {"target_depth": targets.depth, "target_normals": targets.normals}
        write_frame(out, frame.stem, images, frame.camera, pose)
        return frame.depth.size, targets.halves_differ_deg.size, float(targets.halves_differ_deg.sum())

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
        labelled_share, halves_differ_deg = _write_frames(folder.path, capture, model)
        result = Fused(len(poses), labelled_share, halves_differ_deg, [*capture.faults, *faults])
        folder.write_record(record | result._asdict())
    return result
