"""Frame folders: colour and depth under the names that people usually give them, in two folders or in one."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from sphere_normals.captures import sorting
from sphere_normals.captures.calibration.finding import may_be_calibration, with_found_cameras
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import pair_up, partners
from sphere_normals.captures.posing import with_found_poses
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.conventions import encode_normals
from sphere_normals.io.files import write_whole
from sphere_normals.io.images import as_millimetres, images_in, read_depth, write_png
from sphere_normals.io.names import DEPTH_WORDS, words

TARGETS = ("target_normals", "target_depth", "labels", "instances")
_NAME = "a frame folder"
_SMALLEST_UNNAMED_SIDE = 32  # A smaller array, whose name says nothing, is a table.
_ENCODERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "depth": as_millimetres,
    "target_depth": as_millimetres,
    "target_normals": encode_normals,
}


def _completed(capture: Capture, folder: Path, options: ReadOptions) -> Capture:
    """With the cameras, poses and labels that lie beside the images."""
    found = {name: {path.stem: path for path in images_in(folder / name)} for name in TARGETS}
    capture = capture.with_shots(
        replace(shot, targets={name: files[shot.stem] for name, files in found.items() if shot.stem in files})
        for shot in capture.shots
    )
    capture = capture.adding(unused=sorting.other_folders(folder))
    return with_found_poses(with_found_cameras(capture, folder, options), folder, options)


def _from_images(images: sorting.Sorted, folder: Path, options: ReadOptions) -> Capture:
    capture = pair_up(_NAME, images.colors, images.depths).adding(unused=images.unused)
    if not images.colors:
        assumed = ("there are no colour images; they belong in color/",)
        capture = capture.with_shots(replace(shot, assumed=assumed) for shot in capture.shots)
    return _completed(capture, folder, options)


def read(folder: Path, options: ReadOptions) -> Capture | None:
    """Loose depth maps without colour are left to `depth_alone`."""
    colors, depths, unused = sorting.loose_images(folder)
    depth_folder, other_depths = sorting.depth_folder(folder)
    if depth_folder:
        color_folder, other_colors = sorting.color_folder(folder)
        colors, depths = images_in(color_folder) if color_folder else colors, images_in(depth_folder)
        unused |= other_depths | other_colors
        if not color_folder and not any(partners(depths, colors).values()):
            colors = []  # A stray picture beside a folder of depth maps.
    elif not any(partners(depths, colors).values()):
        return None
    return _from_images(sorting.Sorted(colors, depths, unused), folder, options)


def _is_table(path: Path) -> bool:
    with contextlib.suppress(InputError):
        return min(read_depth(path).shape) < _SMALLEST_UNNAMED_SIDE
    return False


def depth_alone(folder: Path, options: ReadOptions) -> Capture | None:
    """Loose depth maps of which none has a colour image."""
    images = sorting.loose_images(folder)
    if not images.depths:
        return None
    is_named = words(f"{folder.resolve().name} {images.depths[0].stem}") & DEPTH_WORDS
    return _from_images(images, folder, options) if is_named or not _is_table(images.depths[0]) else None


def pictures(folder: Path, options: ReadOptions) -> Capture | None:
    """Colour alone, perhaps with targets."""
    inner, unused = sorting.color_folder(folder)
    files = [path for path in images_in(inner or folder) if inner or not may_be_calibration(path)]
    shots = [Shot(path.stem, path, None) for path in files]
    return _completed(Capture("pictures", shots, unused=unused), folder, options) if shots else None


def _lines(rows: Float[np.ndarray, "rows columns"]) -> str:
    return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)


def _camera_file(folder: Path, stem: str) -> Path:
    return folder / "intrinsics" / f"{stem}.txt"


def has_frame(folder: Path, stem: str) -> bool:
    """Whether `write_frame` has finished this frame."""
    return _camera_file(folder, stem).exists()


def write_frame(
    folder: Path,
    stem: str,
    images: Mapping[str, np.ndarray | None],
    camera: Camera,
    world_from_camera: Pose | None = None,
) -> None:
    """Each image goes to the subfolder of its name. Depths are given in metres, and normals as vectors."""
    for name, image in images.items():
        if image is not None:
            write_png(folder / name / f"{stem}.png", _ENCODERS[name](image) if name in _ENCODERS else image)
    if world_from_camera is not None:
        write_whole(folder / "pose" / f"{stem}.txt", _lines(world_from_camera).encode())
    lens = "" if camera.distortion is None else f"distortion {_lines(np.atleast_2d(camera.distortion))}"
    # Last, since it marks the frame as whole.
    write_whole(_camera_file(folder, stem), (_lines(np.asarray(camera.matrix)) + lens).encode())
