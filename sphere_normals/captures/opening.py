"""Captures, recognised by their layout. Each reader returns None for what is not its own."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.layouts import frame_folder, nerfstudio, phones, record3d, research, scannet
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.captures.sidecars import calibrated, posed
from sphere_normals.errors import InputError
from sphere_normals.io.names import visible

_READERS: tuple[Callable[[Path], Capture | None], ...] = (
    scannet.sens,
    scannet.exported,
    record3d.record3d,
    research.tum,
    research.bop,
    research.sun_rgbd,
    research.seven_scenes,
    phones.arkit_scenes,
    phones.stray_scanner,
    phones.scanner_app,
    nerfstudio.nerfstudio,
)
_MAX_NESTING = 4


def _recognise(path: Path, options: ReadOptions, nesting: int = 0) -> Capture | None:
    """A capture; or a tree of them, whose frames are named by their place in it."""
    for reader in _READERS:
        if (capture := reader(path)) is not None:
            return capture
    if not path.is_dir():
        return None
    if (capture := frame_folder.frame_folder(path, options)) is not None or nesting == _MAX_NESTING:
        return capture
    parts, faults = {}, []
    for entry in visible(path):
        if (entry / "expected_error").is_dir():  # Our own results.
            continue
        try:
            if (part := _recognise(entry, options, nesting + 1)) is not None:
                parts[entry.name] = part
        except InputError as fault:
            faults.append(str(fault))
    if len(parts) == 1 and not faults:
        return next(iter(parts.values()))
    if not parts and not faults:
        return None
    return Capture(
        "a tree of captures: " + ", ".join(sorted({part.layout.rpartition(": ")[2] for part in parts.values()})),
        [replace(shot, stem=f"{name}/{shot.stem}") for name, part in parts.items() for shot in part.shots],
        faults + [fault for part in parts.values() for fault in part.faults],
        [f"{name}: {note}" for name, part in parts.items() for note in part.notes],
        one_world=False,
    )


def _open(paths: list[Path], options: ReadOptions, needs_depth: bool) -> Capture:
    first, last = paths[0], paths[-1]
    if len(paths) == 2 and first.is_dir() and last.is_dir():
        return frame_folder.from_folders(first, last)
    if len(paths) == 2:
        return Capture("a pair of files", [Shot(first.stem, first, last)])
    if (capture := _recognise(first, options)) is not None:
        return capture
    if first.is_file():
        return Capture("one image", [Shot(first.stem, None, first) if needs_depth else Shot(first.stem, first, None)])
    if not needs_depth and (capture := frame_folder.pictures(first)) is not None:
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
    shots = calibrated(capture.shots, options)
    shots = (posed(shots, options.poses) if options.poses else shots)[options.selection]
    if not shots:
        causes = (*capture.faults, *capture.notes, f"--frames {options.frames} selects none of {len(capture)}")
        raise InputError(f"{paths[-1]}: no frame to read: {causes[0]}")
    stem, count = Counter(shot.stem for shot in shots).most_common(1)[0]
    if count > 1:
        raise InputError(f"{paths[-1]}: {count} frames are named {stem}")
    return replace(capture, shots=shots, options=options)
