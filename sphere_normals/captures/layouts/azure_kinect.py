"""Azure Kinect's recordings: Matroska files with a track for each camera, and the calibration attached."""

import functools
import json
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.calibration import azure_kinect
from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.capture import Capture, NoCapture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Rig
from sphere_normals.captures.streams import Timed, cut_short, pair_streams
from sphere_normals.errors import InputError
from sphere_normals.io.documents import as_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import Packed
from sphere_normals.io.video import Contents, Player, Track, read_contents

_ATTACHMENT = "calibration.json"


def _track(contents: Contents, name: str) -> Track | None:
    """Tracks are titled, but for those of the first recorders, which are only tagged."""
    named = (track for track in contents.tracks if track.tags.get("TITLE") == name or f"K4A_{name}_TRACK" in track.tags)
    return next((track for track in named if track.ticks), None)


def _pictures(path: Path, track: Track, name: str) -> list[Timed]:
    player = Player(path, track)
    return [
        Timed(time, Packed(path, f"{name}/{index}", functools.partial(player.picture, index)))
        for index, time in enumerate(track.times)
    ]


def _calibrated(capture: Capture, path: Path, attached: bytes, color: Track | None, depth: Track) -> Capture:
    with reading(path, "an Azure Kinect's calibration", LookupError, TypeError, RecursionError):
        tree = as_document(json.loads(attached.rstrip(b"\0")))
        cameras = {(camera.role, camera.size): camera for camera in cameras_in(str(path), tree)}
        step = azure_kinect.color_from_depth(tree)
    own = cameras.get(("depth", depth.size))
    camera = cameras.get(("color", color.size)) if color else own
    if not (own and camera):
        raise InputError(f"{path}: its {_ATTACHMENT} has no camera for images of these sizes")
    rig = Rig(own, step, certain=True) if color else None
    return capture.with_shots(replace(shot, calibration=camera, rig=rig) for shot in capture.shots)


def read(path: Path, options: ReadOptions) -> Capture | None:
    if path.suffix.lower() != ".mkv" or not path.is_file():
        return None
    contents = read_contents(path)
    color = _track(contents, "COLOR")
    depth = _track(contents, "DEPTH")
    if not depth:
        raise NoCapture(f"{path}: has no track named DEPTH, as an Azure Kinect's recording has")
    colors = _pictures(path, color, "COLOR") if color else []
    capture = pair_streams("an Azure Kinect recording", colors, _pictures(path, depth, "DEPTH"), units_per_metre=1000)
    if _ATTACHMENT in contents.attachments:
        capture = _calibrated(capture, path, contents.attachments[_ATTACHMENT], color, depth)
    others = [track.tags.get("TITLE", str(track.number)) for track in contents.tracks if track not in (color, depth)]
    return capture.adding(
        faults=[cut_short(path, capture)] if contents.is_cut else [],
        notes=[f"not used: the tracks {', '.join(others)}"] if others else [],
    )
