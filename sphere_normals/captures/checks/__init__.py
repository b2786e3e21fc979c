"""Holding what the files say against a few of the frames themselves.

Each check stops a capture only on clear evidence, and names the likely cause and the option that settles it.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sphere_normals.captures.checks.edges import check_edges
from sphere_normals.captures.checks.encoding import check_encoding
from sphere_normals.captures.checks.overlap import check_overlap, partner_of
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.reading import read_frame
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame

_SAMPLED = 5


def _readable(shot: Shot, options: ReadOptions) -> Frame | None:
    """A frame that cannot be read is reported in its turn."""
    with contextlib.suppress(InputError):
        return read_frame(shot, options)
    return None


def check_against_data(shots: Sequence[Shot], place: Path, options: ReadOptions) -> None:
    shots = [shot for shot in shots if shot.depth]
    shots = [shot for shot in shots if shot.world_from_camera is not None] or shots
    sampled = sorted(set(np.linspace(0, len(shots), _SAMPLED, endpoint=False).astype(int).tolist())) if shots else []
    frames, pairs = [], []
    for index in sampled:
        check_encoding(shots[index], options)
        if (frame := _readable(shots[index], options)) is None:
            continue
        frames.append(frame)
        partner = partner_of(frame, shots[index + 1 :])
        if partner and (other := _readable(partner, options)):
            pairs.append((frame, other))
    if options.alignment != "done":
        check_edges(frames, place, was_aligned=any(shot.rig and shot.rig.certain for shot in shots))
    check_overlap(pairs, place, options)
