"""Holding what the files say against a few of the frames themselves.

Each check stops a capture only on clear evidence, and names the likely cause and the option that settles it.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sphere_normals.captures.checks.edges import check_edges
from sphere_normals.captures.checks.encoding import check_encoding
from sphere_normals.captures.checks.overlap import check_overlap, partner_of
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.reading import read_frame
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.io.images import Packed

_SAMPLED = 5
_MOST_PIXELS = 16e6  # Of all frames that are read. Decoding so many takes a third of a second.


def _readable(shot: Shot, options: ReadOptions) -> Frame | None:
    """Without its colour, if that would take seconds to reach. A frame that cannot be read is reported in its turn."""
    if isinstance(shot.color, Packed) and shot.color.needs_playing:
        shot = replace(shot, color=None)
    with contextlib.suppress(InputError):
        return read_frame(shot, options)
    return None


def check_against_data(shots: Sequence[Shot], place: Path, options: ReadOptions) -> None:
    shots = [shot for shot in shots if shot.depth]
    shots = [shot for shot in shots if shot.world_from_camera is not None] or shots
    frames: list[Frame] = []
    pairs: list[tuple[Frame, Frame]] = []
    for index in range(0, len(shots), len(shots) // _SAMPLED + 1):
        check_encoding(shots[index], options)
        if (frame := _readable(shots[index], options)) is None:
            continue
        frames.append(frame)
        partner = partner_of(frame, shots[index + 1 :])
        if partner and (other := _readable(partner, options)):
            pairs.append((frame, other))
        if (len(frames) + len(pairs)) * frame.camera.width * frame.camera.height > _MOST_PIXELS:
            break
    if options.alignment != "done":
        check_edges(frames, place, was_aligned=any(shot.rig and shot.rig.certain for shot in shots))
    check_overlap(pairs, place, options)
