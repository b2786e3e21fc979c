"""Frame folders: colour and depth under the names that people usually give them, in two folders or in one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from sphere_normals.captures import sidecars
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.conventions import encode_normals
from sphere_normals.io.files import write_whole
from sphere_normals.io.images import SUFFIXES, as_millimetres, write_png
from sphere_normals.io.names import (
    COLOR_WORDS,
    DEPTH_WORDS,
    MAX_GAP_SECONDS,
    are_timed,
    files_in,
    partners,
    visible,
    words,
)

TARGETS = ("target_normals", "target_depth", "labels", "instances")
_PICTURE_WORDS = COLOR_WORDS | {"image", "images", "img", "imgs", "frames", "photos", "gray", "grey"}
_DEPTH_SUFFIXES = (".exr", ".pfm", ".pgm", ".npy", ".npz")
_OTHER_WORDS = {
    *("normal", "normals", "mask", "masks", "label", "labels", "instance", "instances", "seg", "conf", "confidence"),
    *("vis", "viz", "visual", "preview", "colormap", "colorized", "colored", "coloured", "ir", "infrared"),
    *("target", "gt", "truth", "mono", "filled", "render"),
    *(sidecars.CALIBRATION_WORDS - {"camera"} | sidecars.POSE_WORDS | sidecars.EXTRINSIC_WORDS),
}
_ENCODERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "depth": as_millimetres,
    "target_depth": as_millimetres,
    "target_normals": encode_normals,
}
_ALIGNED_WORDS = {"aligned", "registered"}


def images_in(folder: Path) -> list[Path]:
    return files_in(folder, SUFFIXES)


def pair_up(colors: Sequence[Path], depths: Sequence[Path], layout: str = "a frame folder") -> Capture:
    """Streams with time stamps drop frames as a rule, so there a lone file is no fault."""
    if not colors:
        return Capture(layout, [Shot(path.stem, None, path) for path in depths])
    forth, back = partners(colors, depths), partners(depths, colors)
    shots, faults = [], []
    for color, found in forth.items():
        if len(found) > 1 or (found and len(back[found[0]]) > 1):
            twins = found if len(found) > 1 else back[found[0]]
            faults.append(f"{' and '.join(map(str, twins))}: two files for one frame")
        elif found:
            shots.append(Shot(color.stem, color, found[0]))
    lone = [(path, "depth map") for path in colors if not forth[path]]
    lone += [(path, "colour image") for path in depths if not back[path]]
    if are_timed(colors, depths):
        return Capture(layout, shots, faults, left_out(len(lone), f"with no partner within {MAX_GAP_SECONDS:g} s"))
    return Capture(layout, shots, faults + [f"{path}: has no {missing} of its name" for path, missing in lone])


def from_folders(color: Path, depth: Path) -> Capture:
    return pair_up(images_in(color), images_in(depth), "two folders")


def _subfolder(folder: Path, depth: bool) -> Path | None:
    """The folder of depth maps, or of colour images."""
    named = {
        path: found
        for path in visible(folder)
        if not (found := words(path.name)) & _OTHER_WORDS and bool(found & DEPTH_WORDS) == depth
        if (depth or found & _PICTURE_WORDS) and path.is_dir() and images_in(path)
    }
    plain = ("depth", "depths") if depth else ("color", "colour", "rgb", "images", "image")
    best = [path for path in named if named[path] & _ALIGNED_WORDS and depth]
    best = best or [path for name in plain for path in named if path.name.lower() == name][:1] or list(named)
    if len(best) > 1:
        raise InputError(f"{' and '.join(map(str, best))}: which is meant? Pass COLOR_FOLDER DEPTH_FOLDER")
    return best[0] if best else None


def loose_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The colour images and the depth maps among the files of one folder."""
    files = [path for path in images_in(folder) if not words(path.stem) & _OTHER_WORDS]
    jpegs = {path.stem for path in files if path.suffix.lower() in (".jpg", ".jpeg")}
    unnamed = [path for path in files if not words(path.stem) & _PICTURE_WORDS]
    depths = (
        [path for path in files if words(path.stem) & DEPTH_WORDS]
        or [path for path in unnamed if path.suffix.lower() in _DEPTH_SUFFIXES]
        or [path for path in files if path.suffix.lower() == ".png" and path.stem in jpegs]
        or (unnamed if words(folder.resolve().name) & DEPTH_WORDS else [])
    )
    taken = set(depths)
    colors = [path for path in files if path not in taken]
    return [path for path in colors if words(path.stem) & _PICTURE_WORDS] or colors, depths


def _labelled(shots: Sequence[Shot], folder: Path) -> list[Shot]:
    found = {name: {path.stem: path for path in images_in(folder / name)} for name in TARGETS}
    return [
        replace(shot, targets={name: files[shot.stem] for name, files in found.items() if shot.stem in files})
        for shot in shots
    ]


def frame_folder(folder: Path, options: ReadOptions) -> Capture | None:
    colors, depths = loose_images(folder)
    if depth_folder := _subfolder(folder, depth=True):
        color_folder = _subfolder(folder, depth=False)
        colors, depths = images_in(color_folder) if color_folder else colors, images_in(depth_folder)
        if not color_folder and not any(partners(depths, colors).values()):
            colors = []  # A stray picture beside a folder of depth maps.
    if not depths:
        return None
    capture = pair_up(colors, depths)
    shots = capture.shots if options.intrinsics else sidecars.with_found_cameras(capture.shots, folder)
    if words(f"{depths[0].parent.name} {depths[0].stem}") & _ALIGNED_WORDS:
        shots = [replace(shot, rig=None) for shot in shots]
    if not colors:
        shots = [replace(shot, assumed=("there are no colour images; they belong in color/",)) for shot in shots]
    shots, notes = sidecars.with_found_poses(shots, folder)
    return replace(capture, shots=_labelled(shots, folder), notes=[*capture.notes, *notes])


def pictures(folder: Path) -> Capture | None:
    """Colour alone, perhaps with targets."""
    shots = [Shot(path.stem, path, None) for path in images_in(_subfolder(folder, depth=False) or folder)]
    return Capture("pictures", _labelled(sidecars.with_found_cameras(shots, folder), folder)) if shots else None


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
