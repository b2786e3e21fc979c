"""From a capture to one mesh."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.upright import up_from_poses, world_up
from sphere_normals.errors import InputError, needing
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.inference.protocol import AnyPredictor
from sphere_normals.io.files import write_together
from sphere_normals.jobs.config import ReconstructOptions
from sphere_normals.jobs.workers import each
from sphere_normals.outputs.scenes import encode_mesh, encode_trajectory
from sphere_normals.reconstruction.cleaning import Witnesses, without_floaters
from sphere_normals.reconstruction.levelling import levelled
from sphere_normals.reconstruction.scan import Scan, predicted_scan, raw_scan, step_for
from sphere_normals.reconstruction.tracking import Tracker

with needing("fuse"):
    import psutil

    from sphere_normals.reconstruction.sizing import Budget
    from sphere_normals.reconstruction.volume import Volume

_SURVEYED = 24  # Frames from which the scene's size is estimated.
_SURVEY_PIXELS = 320 * 240
_SHARE_OF_MEMORY = 0.75  # Of what is free. The rest is for the network and for other programs.

type Poses = dict[int, Pose]  # World from camera, by the frame's index in the capture.


@dataclass(frozen=True)
class Reconstruction:
    """In the poses' world or, if the camera was tracked, in the first frame's camera."""

    mesh: Mesh
    up: Float[np.ndarray, "3"]
    poses: dict[str, Pose]  # World from camera, by stem, of the frames that were fused.
    voxel: float
    faults: list[str]  # Frames that could not be read or tracked, and are left out.
    notes: list[str]
    assumed: list[str]  # What the files did not say.

    def write(self, path: str | os.PathLike[str], trajectory: str | os.PathLike[str] | None = None) -> None:
        """The mesh as .ply or .glb, and if asked the poses as text."""
        files = {Path(path): encode_mesh(Path(path), self.mesh, self.up)}
        if trajectory is not None:
            files[Path(trajectory)] = encode_trajectory(self.poses)
        write_together(files)


class _Frames:
    """Reads a capture anew for each pass, so that memory follows the scene's size and not the number of frames."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.faults: dict[int, str] = {}
        self.assumed: dict[str, None] = {}

    def _scan(self, index: int, predictor: AnyPredictor | None) -> Scan | None:
        try:
            frame = self.capture[index]
            if not frame.depth.any():
                raise InputError(f"{frame.stem}: has no depth")
            self.assumed |= dict.fromkeys(frame.assumed)
            return predicted_scan(predictor, frame) if predictor else raw_scan(frame)
        except InputError as fault:
            self.faults[index] = str(fault)
            return None

    def scans(self, indices: Iterable[int], title: str, predictor: AnyPredictor | None) -> Iterator[tuple[int, Scan]]:
        """Of the frames that can be read. Without a predictor they are the sensor's own."""
        indices = list(indices)
        scans = each(lambda index: self._scan(index, predictor), indices, title)
        return ((index, scan) for index, scan in zip(indices, scans, strict=True) if scan is not None)

    def first_fault(self) -> InputError:
        return InputError(self.faults[min(self.faults)])


def _given_poses(capture: Capture) -> Poses:
    poses = enumerate(shot.world_from_camera for shot in capture.shots)
    return {index: pose for index, pose in poses if pose is not None}


def _shifted(poses: Poses, step: Float[np.ndarray, "3"]) -> Poses:
    offset = np.zeros((4, 4))
    offset[:3, 3] = step
    return {index: pose + offset for index, pose in poses.items()}


def _tracked(frames: _Frames, predictor: AnyPredictor) -> Poses:
    tracker = Tracker()
    for index, scan in frames.scans(range(len(frames.capture)), "tracking", predictor):
        tracker.track(index, scan)
    return tracker.poses()


def _refined(frames: _Frames, predictor: AnyPredictor, given: Poses) -> Poses:
    tracker = Tracker()
    for index, scan in frames.scans(given, "refining poses", predictor):
        tracker.refine(index, scan, given[index])
    return tracker.poses()


def _losses(frames: _Frames, poses: Poses) -> Iterator[str]:
    """A line for each stretch of frames in which the camera was not found."""
    readable = (index for index in range(len(frames.capture)) if index not in frames.faults)
    for is_tracked, stretch in itertools.groupby(readable, poses.__contains__):
        if not is_tracked:
            stems = [frames.capture.shots[index].stem for index in stretch]
            where = f"at frame {stems[0]}" if len(stems) == 1 else f"from frame {stems[0]} to {stems[-1]}"
            yield f"tracking was lost {where}; {len(stems)} of {len(frames.capture)} frames are left out there"


def _budget(frames: _Frames, poses: Poses, options: ReconstructOptions) -> Budget:
    def survey(indices: Iterable[int]) -> Iterator[tuple[Scan, Pose]]:
        for index, scan in frames.scans(indices, "sizing", None):
            yield scan.thinned(step_for(scan.depth.size, _SURVEY_PIXELS)), poses[index]

    spread = list(poses)[:: math.ceil(len(poses) / _SURVEYED) or 1]
    surveyed = list(survey(spread)) or list(itertools.islice(survey(poses), _SURVEYED))
    if not surveyed:
        raise frames.first_fault()
    gigabytes = options.max_memory_gb or _SHARE_OF_MEMORY * psutil.virtual_memory().available / 1e9
    return Budget(surveyed, len(poses), gigabytes)


def _fused(frames: _Frames, predictor: AnyPredictor, poses: Poses, voxel: float, budget: Budget) -> Mesh:
    volume, witnesses = Volume(voxel, budget.blocks(voxel)), Witnesses(voxel)
    for done, (index, scan) in enumerate(frames.scans(poses, "fusing", predictor), 1):
        volume.add(scan, poses[index])
        witnesses.offer(scan, poses[index])
        budget.require_room(voxel, len(volume), to_come=len(poses) / done)  # The survey may have missed much.
    volume.drop_unsure()
    mesh = volume.mesh()
    mesh = without_floaters(mesh, witnesses, volume.skirts(mesh))
    if poses.keys() <= frames.faults.keys():
        raise frames.first_fault()
    if not len(mesh.triangles):
        raise InputError(f"no surface is sure enough for voxels of {voxel:g} m; try a larger --voxel")
    return mesh


def _up(capture: Capture, poses: Mapping[int, Pose], mesh: Mesh) -> Float[np.ndarray, "3"]:
    """An axis of the poses' world is gravity's own. Any other direction is a guess, which the floor can better."""
    up = world_up(capture) if capture.is_posed else up_from_poses(np.stack(list(poses.values())))
    return up if capture.is_posed and np.count_nonzero(up) == 1 else levelled(up, mesh.normals)


def _require_usable(predictor: AnyPredictor, capture: Capture) -> None:
    if not getattr(predictor.weights.config, "depth_error", False):
        raise InputError(f"{predictor.weights.name}: these weights give no expected depth error, which fusion needs")
    if not capture.one_world:
        raise InputError("this is a tree of captures; reconstruct them one at a time")


def reconstruct(
    predictor: AnyPredictor, capture: Capture, options: ReconstructOptions = ReconstructOptions()
) -> Reconstruction:
    """One coloured mesh of a still scene. If the capture has no poses, the camera is tracked.

    Raises:
        InputError: If no frame can be used, or the volume would not fit in memory.
    """
    _require_usable(predictor, capture)
    frames, given = _Frames(capture), _given_poses(capture)
    # Single precision could not hold a surveyed world's coordinates, so all is done about the first camera.
    origin = next(iter(given.values()))[:3, 3].round() if given else np.zeros(3)
    poses = _shifted(given, -origin) if given else _tracked(frames, predictor)
    budget = _budget(frames, poses, options)
    voxel = options.voxel or budget.fitting_voxel()
    budget.require_room(voxel, budget.blocks(voxel))
    if given and options.refine_poses:
        poses = _refined(frames, predictor, poses)
    mesh = _fused(frames, predictor, poses, voxel, budget)

    fused = {index: pose for index, pose in _shifted(poses, origin).items() if index not in frames.faults}
    losses = [] if given else list(_losses(frames, poses))
    return Reconstruction(
        mesh=mesh._replace(vertices=mesh.vertices + origin),
        up=_up(capture, poses, mesh),
        poses={capture.shots[index].stem: pose for index, pose in fused.items()},
        voxel=voxel,
        faults=[*capture.faults, *(frames.faults[index] for index in sorted(frames.faults)), *losses],
        notes=[*capture.notes, *left_out(len(capture) - len(given) if given else 0, "without a pose")],
        assumed=list(frames.assumed),
    )
