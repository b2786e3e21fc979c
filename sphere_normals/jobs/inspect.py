"""What was found in a capture, without running the network."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration.forms import read_cameras
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame

type Fact = tuple[str, str]  # A heading, and what stands under it.

_SAMPLED_FRAMES = 8
_PIXEL_STRIDE = 7  # Percentiles need no more.


def _image_facts(frames: Sequence[Frame]) -> Iterator[Fact]:
    for frame in frames:
        yield "colour", "none" if frame.color is None else f"{frame.camera.width}x{frame.camera.height}"
    for frame in frames:
        height, width = frame.depth.shape
        yield "depth", f"{width}x{height}, {frame.units_per_metre:g} units a metre"
    samples = [frame.depth[frame.depth > 0][::_PIXEL_STRIDE] for frame in frames]
    measured = np.concatenate(samples)
    if measured.size:
        near, far, median = np.percentile(measured, (1, 99, 50))
        yield "range", f"{near:.2f} to {far:.2f} m (1st to 99th percentile), median {median:.2f} m"
    yield "holes", f"{np.mean([np.mean(frame.depth == 0) for frame in frames]):.1%}"


def _camera_facts(shot: Shot, frame: Frame) -> Iterator[Fact]:
    stated = read_cameras(shot.calibration)[0] if isinstance(shot.calibration, Path) else shot.calibration
    source = f"{stated.name} ({stated.form})" if stated else "--fov"
    (fx, _, cx), (_, fy, cy), _ = np.asarray(frame.camera.matrix).tolist()
    yield "intrinsics", f"fx {fx:.2f}, fy {fy:.2f}, cx {cx:.2f}, cy {cy:.2f} from {source}"
    yield "view", f"{np.degrees(2 * np.arctan(frame.camera.width / 2 / fx)):.0f} degrees across"
    yield "distortion", " ".join(f"{term:g}" for term in np.trim_zeros(frame.camera.coefficients(), "b")) or "none"


def _capture_facts(capture: Capture) -> Iterator[Fact]:
    posed = sum(shot.world_from_camera is not None for shot in capture.shots)
    yield "poses", f"for {posed} frames" if posed else "none"
    if any(shot.confidence for shot in capture.shots):
        yield "confidence", f"depth under level {capture.options.min_confidence} counts as missing"
    if targets := sorted({name for shot in capture.shots for name in shot.targets}):
        yield "targets", ", ".join(targets)
    files = defaultdict(list)
    for path, form in capture.used.items():
        files[form].append(path)
    for form, (first, *rest) in files.items():
        yield "read", f"{first}{f' and {len(rest)} more' if rest else ''}: {form}"


def inspect_capture(capture: Capture) -> tuple[list[Fact], list[str]]:
    """Facts from a few frames spread over the capture; and what is wrong with it."""
    frames = {}
    faults = list(capture.faults)
    for index in np.unique(np.linspace(0, len(capture) - 1, _SAMPLED_FRAMES).round().astype(int)).tolist():
        try:
            frames[index] = capture[index]
        except InputError as fault:
            faults.append(str(fault))
    names = dict.fromkeys((capture.shots[0].stem, capture.shots[-1].stem))
    facts = [("layout", capture.layout), ("frames", f"{len(capture)} ({' to '.join(names)}); {len(frames)} read")]
    if frames:
        facts += _image_facts(list(frames.values()))
        facts += _camera_facts(capture.shots[min(frames)], frames[min(frames)])
    facts += _capture_facts(capture)
    facts += [("assumed", note) for frame in frames.values() for note in frame.assumed]
    facts += [("note", note) for note in capture.notes]
    return list(dict.fromkeys(facts)), faults
