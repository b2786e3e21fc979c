"""Giving frames their poses, by what the files say of which pose is whose."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from sphere_normals.captures import trajectories
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import MAX_GAP_SECONDS, as_seconds, number_in, own_files, times_in
from sphere_normals.captures.poses import FLIP_Y_AND_Z, Poses, known, with_positions_scaled
from sphere_normals.captures.shot import Shot
from sphere_normals.captures.trajectories import Trajectory, read_trajectory
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io.names import files_in, visible, words

POSE_WORDS = {"pose", "poses", "traj", "trajectory", "groundtruth"}
_OTHER_BODIES = {"object", "objects", "obj", "annotated", "robot", "ee", "tcp", "gripper", "hand", "human", "marker"}
_SUFFIXES = (*trajectories.TEXT_SUFFIXES, *trajectories.DOCUMENT_SUFFIXES)
_SAME_MOMENT_SECONDS = 0.005
_BRIDGED_SECONDS = 0.15  # Between two poses. ARKitScenes has ten a second; a longer gap is lost tracking.


class Match(NamedTuple):
    poses: list[Pose | None]  # One for each frame.
    assumed: tuple[str, ...] = ()


def may_be_poses(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and bool(
        words(f"{path.parent.name} {path.stem}") & {*POSE_WORDS, "odometry"}
    )


def poses_at(times: Sequence[float], known_times: Sequence[float], poses: Poses) -> Match:
    """The pose of that moment; else one between its neighbours; else the nearest, within half a frame."""
    from scipy.spatial.transform import Rotation, Slerp

    tracked = np.isfinite(poses).all((1, 2)) & np.isfinite(known_times)
    stamps, rows = np.unique(np.asarray(known_times)[tracked], return_index=True)
    poses = poses[tracked][rows]
    found: list[Pose | None] = []
    assumed: tuple[str, ...] = ()
    for time in times if len(stamps) else ():
        place = int(np.searchsorted(stamps, time))
        before, after = max(place - 1, 0), min(place, len(stamps) - 1)
        nearest = before if time - stamps[before] < stamps[after] - time else after
        gap = abs(stamps[nearest] - time)
        span = stamps[after] - stamps[before]
        if gap > _SAME_MOMENT_SECONDS and 0 < span <= _BRIDGED_SECONDS:
            share = (time - stamps[before]) / span
            pose = (1 - share) * poses[before] + share * poses[after]
            pose[:3, :3] = Slerp([0, 1], Rotation.from_matrix(poses[[before, after], :3, :3]))(share).as_matrix()
            found.append(pose)
            assumed = ("the camera moved evenly between one pose's time and the next's",)
        else:
            found.append(poses[nearest] if gap <= MAX_GAP_SECONDS else None)
    return Match(found or [None] * len(times), assumed)


def _by_key(wanted: Sequence[object], keys: Sequence[object], poses: Poses) -> Match:
    rows = {key: row for row, key in enumerate(keys)}
    if len(rows) < len(keys):
        return Match([None] * len(wanted))
    return Match([known(poses[rows[key]]) if key in rows else None for key in wanted])


def _by_name(stems: Sequence[str], trajectory: Trajectory) -> Match:
    files = [Path(f"{PureWindowsPath(name).name}{'' if Path(name).suffix else '.pose'}") for name in trajectory.names]
    own = own_files([Shot(stem, None, None) for stem in stems], files)
    return _by_key([own.get(stem) for stem in stems], files, trajectory.poses)


def _are_consecutive(numbers: Sequence[float]) -> bool:
    return bool((np.diff(np.sort(numbers)) == 1).all())


def _by_number(numbers: Sequence[float], trajectory: Trajectory, name: str) -> Match | None:
    poses = trajectory.poses
    keys = trajectory.times
    count = len(trajectory.poses)
    if trajectory.ids:
        return _by_key(numbers, trajectory.ids, poses)
    row_for_row = count == len(numbers) and _are_consecutive(numbers)
    # A first column may hold the frames' numbers; if it merely counts the rows, it may count from another start.
    mostly_numbers = 2 * len(set(keys) & set(numbers)) > min(count, len(numbers)) and not (np.array(keys) % 1).any()
    if mostly_numbers and not (row_for_row and _are_consecutive(keys)):
        return _by_key(numbers, keys, poses)
    if not row_for_row and (keys or max(numbers) >= count):
        return None  # Rows with times of their own may come at any rate.
    first = int(min(numbers)) if row_for_row else 0
    assumed = f"the rows of {name} are the frames from number {first} on"
    return _by_key(numbers, range(first, first + count), poses)._replace(assumed=(assumed,))


def _match(stems: Sequence[str], trajectory: Trajectory, name: str) -> Match | None:
    if trajectory.names:
        return _by_name(stems, trajectory)
    if trajectory.times and (times := times_in(stems)):
        return poses_at(times, list(map(as_seconds, trajectory.times)), trajectory.poses)
    if len(stems) == len(trajectory.poses) == 1 and not trajectory.ids:
        return Match([known(trajectory.poses[0])])
    numbers = {stem: float(number) for stem in stems if (number := number_in(stem)) is not None}
    if len(numbers) < len(stems):
        return None
    return _by_number([numbers[stem] for stem in stems], trajectory, name)


def with_poses(capture: Capture, match: Match) -> Capture:
    shots = [
        replace(shot, world_from_camera=pose, assumed=shot.assumed + match.assumed)
        for shot, pose in zip(capture.shots, match.poses, strict=True)
    ]
    return capture.with_shots(shots)


def _with_trajectory(capture: Capture, path: Path) -> Capture | str:
    """Or the reason why the file, though sound, gives these frames no poses."""
    if (trajectory := read_trajectory(path)) is None:
        return f"holds no poses in a form that we know: {trajectories.EXPECTED}"
    stems = list(dict.fromkeys(shot.stem for shot in capture.shots))
    match = _match(stems, trajectory, path.name) if stems else None
    if not match or all(pose is None for pose in match.poses):
        return f"its {len(trajectory.poses)} poses match the {len(stems)} frames neither by name, by time nor by number"
    by_stem = dict(zip(stems, match.poses, strict=True))
    match = match._replace(poses=[by_stem[shot.stem] for shot in capture.shots])
    return with_poses(capture, match).adding(used={path: f"poses, as {trajectory.form}"})


def with_trajectory(capture: Capture, path: Path) -> Capture:
    """A malformed file is a fault. The frames are still read, without poses."""
    try:
        posed = _with_trajectory(capture, path)
    except InputError as fault:
        return capture.adding(faults=[str(fault)], unused={path: "malformed"})
    return capture.adding(unused={path: posed}) if isinstance(posed, str) else posed


def _with_own_poses(capture: Capture, files: dict[str, Path]) -> Capture:
    shots = []
    used = {}
    unused = {}
    for shot in capture.shots:
        try:
            if (path := files.get(shot.stem)) and (trajectory := read_trajectory(path)):
                if len(trajectory.poses) != 1:
                    raise InputError(f"{path}: holds {len(trajectory.poses)} poses for one frame")
                shot = replace(shot, world_from_camera=known(trajectory.poses[0]))
                used[path] = f"poses, as {trajectory.form}"
        except InputError as fault:
            shot = replace(shot, faults=(*shot.faults, str(fault)))
            unused[files[shot.stem]] = "malformed"
        shots.append(shot)
    return capture.with_shots(shots).adding(used=used, unused=unused)


def with_found_poses(capture: Capture, folder: Path, options: ReadOptions) -> Capture:
    """From a file for each frame, or from the folder's one trajectory."""
    if options.poses or options.ignore_poses:
        return capture
    named = [entry for entry in visible(folder) if words(entry.name) & POSE_WORDS]
    others = [entry for entry in named if words(entry.name) & _OTHER_BODIES]
    capture = capture.adding(unused=dict.fromkeys(others, "the name says that they are not the camera's poses"))
    loose = [path for path in named if path not in others and path.suffix.lower() in _SUFFIXES]
    inner = [files_in(entry, _SUFFIXES) for entry in named if entry not in others]
    for files in (*inner, loose if len(loose) > 1 else []):
        posed = _with_own_poses(capture, own_files(capture.shots, files))
        if posed.is_posed or any(path in posed.unused for path in files):
            return posed
    loose = loose or [files[0] for files in inner if len(files) == 1]
    offers = [path for path in loose if path.suffix.lower() in trajectories.TEXT_SUFFIXES] or loose
    if len(offers) > 1:
        return capture.adding(unused=dict.fromkeys(offers, "one of several trajectories; choose with --poses"))
    return with_trajectory(capture, offers[0]) if offers else capture


def restated(pose: Pose, options: ReadOptions) -> Pose:
    """A pose as the files have it, turned into world from camera in metres and OpenCV's axes."""
    pose = with_positions_scaled(pose, 1 / options.pose_units_per_metre)
    pose = np.linalg.inv(pose) if options.invert_poses else pose
    return pose @ FLIP_Y_AND_Z if options.opengl_poses else pose


def as_filed(pose: Pose, options: ReadOptions) -> Pose:
    """The inverse of `restated`."""
    pose = pose @ FLIP_Y_AND_Z if options.opengl_poses else pose
    pose = np.linalg.inv(pose) if options.invert_poses else pose
    return with_positions_scaled(pose, options.pose_units_per_metre)


def with_given_poses(capture: Capture, options: ReadOptions) -> Capture:
    """With the options overriding what the capture says."""
    if options.poses:
        if isinstance(posed := _with_trajectory(capture, options.poses), str):
            raise InputError(f"{options.poses}: {posed}")
        capture = posed
    poses = [shot.world_from_camera for shot in capture.shots]
    given = [None if pose is None or options.ignore_poses else restated(pose, options) for pose in poses]
    return with_poses(capture, Match(given))
