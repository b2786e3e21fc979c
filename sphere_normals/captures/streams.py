"""Pairing a recording's streams by the times that it states."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.pairing import MAX_GAP_SECONDS, nearest_in_time
from sphere_normals.captures.shot import Shot
from sphere_normals.io.images import Packed

_LONGEST_GAP_SECONDS = 0.1  # Half a frame at 5 Hz, the slowest mode of any depth camera.


class Timed(NamedTuple):
    time: float  # Seconds.
    source: Packed


def _gap(*streams: Sequence[Timed]) -> float:
    """Cameras that are not synchronised are up to half a frame apart."""
    periods = [float(np.median(np.diff(sorted(one.time for one in stream)))) for stream in streams if len(stream) > 1]
    return float(np.clip(min(periods, default=0) / 2, MAX_GAP_SECONDS, _LONGEST_GAP_SECONDS))


def _distinct(stream: Sequence[Timed]) -> dict[str, Timed]:
    """By the time as a frame's name, in order. Of images with one time, the first."""
    named: dict[str, Timed] = {}
    for one in sorted(stream, key=lambda one: one.time):
        named.setdefault(f"{one.time:.6f}", one)
    return named


def pair_streams(layout: str, colors: Sequence[Timed], depths: Sequence[Timed], units_per_metre: float) -> Capture:
    """Frames are named by their colour image's time, so that a trajectory finds them."""
    named = _distinct(colors or depths)
    if not colors:
        shots = [Shot(stem, None, one.source, units_per_metre=units_per_metre) for stem, one in named.items()]
        return Capture(layout, shots, notes=left_out(len(depths) - len(shots), "with another's time"))
    gap = _gap(colors, depths)
    stems = list(named)
    pairs = sorted(nearest_in_time([one.time for one in named.values()], [one.time for one in depths], gap).items())
    shots = [
        Shot(stems[i], named[stems[i]].source, depths[j].source, units_per_metre=units_per_metre) for i, j in pairs
    ]
    notes = left_out(max(len(colors), len(depths)) - len(shots), f"with no partner within {gap:.2g} s")
    if (widest := max((abs(named[stems[i]].time - depths[j].time) for i, j in pairs), default=0)) > MAX_GAP_SECONDS:
        notes.append(f"colour and depth are up to {1000 * widest:.0f} ms apart")
    return Capture(layout, shots, notes=notes)


def cut_short(path: Path, capture: Capture) -> str:
    return f"{path}: cut short; the {len(capture)} whole frames of the recording are read"
