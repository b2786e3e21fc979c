"""Calibrations and poses that lie beside the images, or that options name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.poses import find_extrinsics, read_pose, read_trajectory
from sphere_normals.captures.shot import Rig, Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io import documents
from sphere_normals.io.names import files_in, nearest_in_time, partner, times_in, tokens, words

CALIBRATION_WORDS = {"intrinsic", "intrinsics", "intrins", "calib", "calibration", "camera", "k"}
POSE_WORDS = {"pose", "poses", "traj", "trajectory", "groundtruth"}
EXTRINSIC_WORDS = {"extrinsic", "extrinsics"}
_MAYBE_CALIBRATION = {"cam", "info", "meta", "metadata", "params"}
_CALIBRATION_FOLDERS = ("intrinsic", "intrinsics", "calib", "calibration")


def _named(shot: Shot) -> Path:
    """A stand-in file, for pairing by name."""
    return Path(f"{shot.stem.rpartition('/')[2]}.frame")


def _with_cameras(shots: Sequence[Shot], cameras: Sequence[Calibration], step: Pose | None) -> list[Shot]:
    role = "color" if any(shot.color for shot in shots) else "depth"
    camera, rig = choose_camera(cameras, role), None  # type: ignore[arg-type]
    if camera.role != "depth" and any(other.role == "depth" for other in cameras):
        rig = Rig(choose_camera(cameras, "depth"), step)
    units = next(filter(None, (other.units_per_metre for other in (camera, *cameras))), None)
    camera = replace(camera, units_per_metre=units)
    return [shot if shot.intrinsics else replace(shot, intrinsics=camera, rig=rig) for shot in shots]


def calibration_files(folder: Path) -> list[Path]:
    return [
        path
        for path in files_in(folder, documents.SUFFIXES)
        if (named := words(path.stem)) & (CALIBRATION_WORDS | _MAYBE_CALIBRATION) or path.suffix == ".pincam"
        if not named & (POSE_WORDS | EXTRINSIC_WORDS)
    ]


def with_found_cameras(shots: Sequence[Shot], folder: Path) -> list[Shot]:
    """Gives each shot its own file of intrinsics, or else those that the folder holds for all."""
    shared = calibration_files(folder)
    inner = [path for name in _CALIBRATION_FOLDERS for path in files_in(folder / name, documents.SUFFIXES)]
    steps = [path for path in (*files_in(folder, documents.SUFFIXES), *inner) if words(path.stem) & EXTRINSIC_WORDS]
    inner = [path for path in inner if path not in steps]
    numbered = [path for path in shared if any(isinstance(token, int) for token in tokens(path.stem))]
    own = partner(list(map(_named, shots)), inner or (numbered if len(numbered) > 1 else []))
    shots = [replace(shot, intrinsics=own.get(_named(shot))) for shot in shots]
    shared = [path for path in shared if not (own and path in numbered)] + ([] if own else inner)

    plain = folder / "intrinsics.txt"
    cameras: list[Calibration] = []
    for path in (
        [path for path in shared if path == plain or "depth" in words(path.stem)] if plain in shared else shared
    ):
        try:
            cameras += read_cameras(path)
        except InputError:
            if path in inner or words(path.stem) & CALIBRATION_WORDS:
                raise
    if cameras:
        rigs = steps + [Path(camera.name) for camera in cameras] if any(c.role == "depth" for c in cameras) else []
        return _with_cameras(shots, cameras, next((x for x in map(find_extrinsics, rigs) if x is not None), None))
    # A frame whose own file is missing must not fall back on a guess.
    lost = [replace(shot, intrinsics=shot.intrinsics or folder / "intrinsics" / f"{shot.stem}.txt") for shot in shots]
    return lost if own else shots


def calibrated(shots: Sequence[Shot], options: ReadOptions) -> list[Shot]:
    """The shots, with the options overriding what their capture says of the cameras."""
    if options.intrinsics:
        cameras = read_cameras(options.intrinsics)
        step = find_extrinsics(options.intrinsics) if len({camera.role for camera in cameras}) > 1 else None
        fresh = _with_cameras([replace(shot, intrinsics=None) for shot in shots], cameras, step)
        shots = [replace(new, rig=new.rig or old.rig) for new, old in zip(fresh, shots, strict=True)]

    depth = choose_camera(read_cameras(options.depth_intrinsics), "depth") if options.depth_intrinsics else None
    step = find_extrinsics(options.extrinsics) if options.extrinsics else None
    if options.extrinsics and step is None:
        raise InputError(f"{options.extrinsics}: expected a 4x4 transform, or a rotation and a translation")
    needed = options.alignment == "needed" or depth is not None or step is not None

    def rigged(shot: Shot) -> Shot:
        if options.alignment == "done" or not needed:
            return replace(shot, rig=None) if options.alignment == "done" else shot
        camera = depth or (shot.rig and shot.rig.depth)
        if not camera or not shot.intrinsics:
            raise InputError("aligning depth to colour takes --intrinsics, --depth-intrinsics and --extrinsics")
        rig = Rig(camera, shot.rig.color_from_depth if step is None and shot.rig else step, certain=True)
        return replace(shot, rig=rig, units_per_metre=shot.units_per_metre or camera.units_per_metre)

    return list(map(rigged, shots))


def posed(shots: Sequence[Shot], path: Path) -> list[Shot]:
    """Poses from a trajectory: by time if the frames' names have one, else row n for the frame numbered n."""
    trajectory, note = read_trajectory(path), ()
    if trajectory.times and (times := times_in(shot.stem for shot in shots)):
        rows = nearest_in_time(times, trajectory.times)
    else:
        numbers = [next((t for t in reversed(tokens(shot.stem)) if isinstance(t, int)), -1) for shot in shots]
        count = len(trajectory.poses)
        first = min(numbers) if max(numbers) - min(numbers) == count - 1 else 0
        if len(set(numbers)) < len(shots) or min(numbers) < 0 or max(numbers) - first >= count:
            raise InputError(f"{path}: its {count} poses match the {len(shots)} frames neither by time nor by number")
        rows = {index: number - first for index, number in enumerate(numbers)}
        note = (f"the rows of {path.name} are the frames from number {first} on, world from camera",)  # type: ignore[assignment]
    poses = {index: trajectory.poses[row] for index, row in rows.items()}
    return [replace(shot, world_from_camera=poses.get(i), assumed=shot.assumed + note) for i, shot in enumerate(shots)]


def with_found_poses(shots: Sequence[Shot], folder: Path) -> tuple[list[Shot], list[str]]:
    """Poses from a file a frame or from one trajectory, and a note if there is one that cannot be used."""
    loose = [path for path in files_in(folder, (".txt", ".csv", ".log")) if words(path.stem) & POSE_WORDS]
    each = [path for name in ("pose", "poses") for path in files_in(folder / name, (".txt",))]
    if each or len(loose) > 1 or len(shots) == 1:
        own = {name: read_pose(path) for name, path in partner(list(map(_named, shots)), each or loose).items()}
        return [replace(shot, world_from_camera=own.get(_named(shot))) for shot in shots], []
    try:
        return (posed(shots, loose[0]) if loose and shots else list(shots)), []
    except InputError as fault:
        return list(shots), [f"left out the poses: {fault}"]
