"""Stray Scanner: numbered depth maps, a video, and a table with a row for each frame."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.forms import read_cameras
from sphere_normals.captures.calibration.stated import ARKIT_SIZE, Calibration, pinhole
from sphere_normals.captures.capture import ARKIT_UP, Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    number_in,
    partner,
)
from sphere_normals.captures.posing import with_trajectory
from sphere_normals.captures.shot import Shot
from sphere_normals.captures.sorting import color_folder
from sphere_normals.errors import InputError
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed, Source, images_in
from sphere_normals.io.text import is_number, read_table
from sphere_normals.io.video import Player, Track, read_contents

_OWN_CAMERA = ("fx", "fy", "cx", "cy")  # Newer versions follow the focus.


def _own_cameras(odometry: Path, shared: Calibration) -> tuple[dict[int, Calibration], int]:
    """By frame number; and how many frames were recorded."""
    table = read_table(odometry, "Stray Scanner's odometry")
    header = next((title for title in table.titles if "frame" in title), [])
    with reading(odometry, "Stray Scanner's odometry", KeyError, OverflowError):
        rows = [dict(zip(header, row.cells, strict=False)) for row in table.rows if header]
        cameras = {
            int(row["frame"]): replace(
                shared, name=str(odometry), matrix=pinhole(*(float(row[key]) for key in _OWN_CAMERA))
            )
            for row in rows
            if all(is_number(row.get(key, "")) for key in _OWN_CAMERA)
        }
        return cameras, max((int(row["frame"]) + 1 for row in rows), default=0)


def _frame_numbers(video: Path, track: Track, recorded: int) -> list[int]:
    """Of each picture. The encoder may drop some, and then the gaps in their times must account for just those."""
    count = len(track.ticks)
    if count == recorded:
        return list(range(count))
    steps = np.diff(track.ticks)
    period = max(np.median(steps), 1) if count > 1 else 1
    numbers = [0, *np.cumsum(np.round(steps / period)).astype(int).tolist()][:count]
    if numbers[-1:] != [recorded - 1] and not (count > recorded and numbers[-1] == count - 1):
        raise InputError(
            f"{video}: has {count} pictures for {recorded} frames, and their times do not say which belongs to which; "
            "move it away to use the depth alone"
        )
    return numbers


def _pictures(video: Path, recorded: int) -> Mapping[int, Source]:
    if not (tracks := read_contents(video).tracks):
        raise InputError(f"{video}: has no pictures")
    player = Player(video, tracks[0])
    numbers = _frame_numbers(video, tracks[0], recorded)
    return {
        n: Packed(video, str(n), functools.partial(player.picture, index), needs_playing=True)
        for index, n in enumerate(numbers)
    }


def _extracted(folder: Path, recorded: int) -> Mapping[int, Source]:
    """The video's pictures as files, by their numbers."""
    inner, _ = color_folder(folder)
    pictures = {n: path for path in (images_in(inner) if inner else ()) if (n := number_in(path.stem)) is not None}
    if (last := max(pictures, default=0)) >= recorded:
        raise InputError(f"{pictures[last]}: there is no frame {last}; number the pictures as the depth maps, from 0")
    return pictures


def read(folder: Path, options: ReadOptions) -> Capture | None:
    video = folder / "rgb.mp4"
    calibration = folder / "camera_matrix.csv"
    odometry = folder / "odometry.csv"
    if not (calibration.is_file() and (video.is_file() or odometry.is_file())):
        return None
    shared = replace(read_cameras(calibration)[0], usual_sizes=(ARKIT_SIZE,))
    depths = {int(path.stem): path for path in images_in(folder / "depth") if path.stem.isdecimal()}
    levels = partner(list(depths.values()), images_in(folder / "confidence"))
    cameras, recorded = _own_cameras(odometry, shared) if odometry.is_file() else ({}, 0)
    recorded = max(recorded, max(depths, default=0) + 1)
    pictures = _pictures(video, recorded) if video.is_file() else _extracted(folder, recorded)
    shots = [
        Shot(
            path.stem, pictures.get(n), path, cameras.get(n, shared), units_per_metre=1000, confidence=levels.get(path)
        )
        for n, path in depths.items()
        if n in pictures or not pictures
    ]
    notes = left_out(len(depths) - len(shots), "without a picture") if pictures else [f"there is no {video.name}"]
    capture = Capture(
        "Stray Scanner", shots, notes=notes, used={calibration: f"a camera, as {shared.form}"}, up=ARKIT_UP
    )
    is_wanted = odometry.is_file() and not (options.poses or options.ignore_poses)
    return with_trajectory(capture, odometry) if is_wanted else capture
