"""Opening a capture: recognise its layout, apply the options, account for its files, and check it."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures import layouts
from sphere_normals.captures.account import accounted, holds_results, looks_like_a_part, unused_lines
from sphere_normals.captures.calibration.assigning import with_given_cameras
from sphere_normals.captures.capture import Capture, NoCapture
from sphere_normals.captures.checks import check_against_data
from sphere_normals.captures.layouts import frame_folder
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import pair_up
from sphere_normals.captures.posing import with_given_poses
from sphere_normals.captures.reading import lacks_camera, no_camera, read_frame
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.images import images_in
from sphere_normals.io.names import visible

_MAX_NESTING = 4
_ANY_FOV_DEG = 60


def _settled(capture: Capture, path: Path, options: ReadOptions) -> Capture:
    """One capture, with the options applied. What is wrong with all its frames is refused here."""
    capture = replace(with_given_poses(with_given_cameras(capture, options), options), options=options)
    whole = [shot for shot in capture.shots if not shot.is_broken]
    if whole and all(lacks_camera(shot, options) for shot in whole):
        if len(whole) == 1 and not whole[0].rig:  # A pair that is swapped or broken should say so first.
            read_frame(whole[0], replace(options, fov=_ANY_FOV_DEG))
        raise no_camera(path)
    if options.checks:
        check_against_data(whole, path, options)
    return capture


def _found(capture: Capture | None, path: Path, options: ReadOptions) -> Capture | None:
    return None if capture is None else accounted(_settled(capture, path, options), path)


def _tree(folder: Path, options: ReadOptions, nesting: int) -> Capture | None:
    """The captures within a folder, whose frames are named by their place in it. One that is refused is a fault."""
    parts: dict[str, Capture] = {}
    strays = {}
    for entry in visible(folder):
        try:
            if not holds_results(entry) and (part := _recognise(entry, options, nesting + 1)) is not None:
                parts[entry.name] = part
            elif not holds_results(entry) and (images_in(entry) or looks_like_a_part(entry)):
                strays[entry] = "part of no capture"
        except NoCapture:
            strays[entry] = "has no depth"
        except InputError as fault:
            parts[entry.name] = Capture("", [Shot.broken("", fault)])
    if len(parts) <= 1:
        return next((part.adding(notes=unused_lines(strays, folder)) for part in parts.values()), None)
    if options.poses:
        raise InputError(f"{folder}: holds {len(parts)} captures, but --poses is for one")
    names = sorted({part.layout.rpartition(": ")[2] for part in parts.values() if part.layout})
    return Capture(
        f"a tree of captures: {', '.join(names)}",
        [replace(shot, stem=f"{name}/{shot.stem}") for name, part in parts.items() for shot in part.shots],
        [fault for part in parts.values() for fault in part.faults],
        [*unused_lines(strays, folder), *(f"{name}: {note}" for name, part in parts.items() for note in part.notes)],
        options,
        one_world=False,
        used={path: form for part in parts.values() for path, form in part.used.items()},
    )


def _recognise(path: Path, options: ReadOptions, nesting: int = 0) -> Capture | None:
    if (capture := _found(layouts.read(path, options), path, options)) is not None or not path.is_dir():
        return capture
    if nesting < _MAX_NESTING and (capture := _tree(path, options, nesting)) is not None:
        return capture
    # Last, so that a stray array does not hide the captures beside it.
    return _found(frame_folder.depth_alone(path, options), path, options)


def _open(paths: list[Path], options: ReadOptions, needs_depth: bool) -> Capture:
    first, last = paths[0], paths[-1]
    if len(paths) == 2 and first.is_dir() and last.is_dir():
        return _settled(pair_up("two folders", images_in(first), images_in(last)), last, options)
    if len(paths) == 2:
        return _settled(Capture("a pair of files", [Shot(first.stem, first, last)]), last, options)
    if (capture := _recognise(first, options)) is not None:
        return capture
    if first.is_file():
        shot = Shot(first.stem, None, first) if needs_depth else Shot(first.stem, first, None)
        return _settled(Capture("one image", [shot]), first, options)
    if not needs_depth and (capture := _found(frame_folder.pictures(first, options), first, options)) is not None:
        return capture
    wanted = "depth maps" if needs_depth else "pictures"
    raise InputError(f"{first}: no {wanted} in a layout that we know; a frame folder has color/ and depth/")


def open_capture(
    *paths: str | os.PathLike[str], options: ReadOptions = ReadOptions(), needs_depth: bool = True
) -> Capture:
    """Opens a capture's folder or file, a depth map, or colour and depth as two files or two folders."""
    if not 1 <= len(paths) <= 2:
        raise InputError(f"expected COLOR DEPTH, DEPTH or CAPTURE, but got {len(paths)} paths")
    for path in paths:
        if not Path(path).exists():
            raise InputError(f"{path}: no such file or folder")
    capture = _open(list(map(Path, paths)), options, needs_depth)

    selected = capture.shots[options.selection]
    faults = [*capture.faults, *dict.fromkeys(fault for shot in selected for fault in shot.faults)]
    shots = [shot for shot in selected if not shot.is_broken]
    if capture.shots and not selected:
        raise InputError(f"{paths[-1]}: --frames {options.frames} selects none of its {len(capture)} frames")
    if not shots:
        cause = next(iter([*faults, *capture.notes]), "it is empty")
        raise InputError(cause if cause.startswith(str(Path(paths[-1]))) else f"{paths[-1]}: no frame to read: {cause}")
    stem, count = Counter(shot.stem for shot in shots).most_common(1)[0]
    if count > 1:
        raise InputError(f"{paths[-1]}: {count} frames are named {stem}")
    return replace(capture, shots=shots, faults=faults)
