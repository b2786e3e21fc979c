"""Whether posed frames see the same surfaces. That tests the poses, the depth's unit and the pairing at once."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.poses import from_parts, with_positions_scaled
from sphere_normals.captures.posing import as_filed, restated
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.io.checks import KNOWN_UNITS

_REACH = 30  # Frames, to look ahead for a partner.
_ENOUGH_STEP = 0.2  # Of the median depth; or radians.
_POINTS = 3000  # Of each frame.
_LEAST_SHARED = 0.2  # Of them, that the other frame must see for a verdict.
_FARTHEST_APART = 0.25  # Of the depth. No point counts for more.
_CLEAR_MISS = 0.01  # Of the depth: about a sensor's noise.
_CLEARLY_BETTER = 2.5  # Noisy poses leave a wrong unit no more than three times worse than the right one.
_GOOD_FIT = 0.035  # Poses from motion capture, a little out of step with the frames, come within it.
_ABOUT_AS_GOOD = 1.15  # Units that fit within this of the best are all named.
_ANOTHER_SURFACE = 0.1  # Of the depth. So far behind a surface a point is hidden; so far before, it is seen through.
_HOPELESS = 0.25  # The share of points that are seen through.
_USUAL_METRES = (0.1, 30)  # Of the median depth. A unit that puts it elsewhere is not offered.


class _Cloud(NamedTuple):
    points: Float[np.ndarray, "n 3"]
    depth: Float[np.ndarray, "h w"]
    matrix: Float[np.ndarray, "3 3"]
    pose: Pose


class Reading(NamedTuple):
    """Another way to take the poses."""

    advice: str
    pose: Callable[[Pose], Pose]


def partner_of(frame: Frame, later: Sequence[Shot]) -> Shot | None:
    """The first frame that has moved enough to show a fault; else the last within reach."""
    if frame.world_from_camera is None:
        return None
    camera_from_world = np.linalg.inv(frame.world_from_camera)
    near = later[:_REACH]
    for shot in near:
        step = camera_from_world @ np.asarray(shot.world_from_camera)
        turn = np.arccos(np.clip((np.trace(step[:3, :3]) - 1) / 2, -1, 1))
        if turn > _ENOUGH_STEP or np.linalg.norm(step[:3, 3]) > _ENOUGH_STEP * frame.median_depth:
            return shot
    return near[-1] if near else None


def _cloud(frame: Frame) -> _Cloud:
    """The lens is left out: between near frames it moves a point's two images almost alike."""
    matrix = np.asarray(frame.camera.for_shape(frame.depth.shape).matrix, float)
    stride = max(int(np.sqrt(frame.depth.size / _POINTS)), 1)
    row, column = stride * np.argwhere(frame.depth[::stride, ::stride] > 0).T
    rays = np.stack([column, row, np.ones_like(row)], -1) @ np.linalg.inv(matrix).T
    return _Cloud(rays * frame.depth[row, column, None], frame.depth, matrix, np.asarray(frame.world_from_camera))


def _gaps(source: _Cloud, target: _Cloud, pose: Callable[[Pose], Pose]) -> Float[np.ndarray, "m"]:
    """How far each point that the target sees lies behind the target's surface, as a share of the depth."""
    step = np.linalg.inv(pose(target.pose)) @ pose(source.pose)
    x, y, z = target.matrix @ (step[:3, :3] @ source.points.T + step[:3, 3:])
    column, row = np.rint(np.stack([x, y]) / np.maximum(z, 1e-3))
    inside = (z > 0) & (row >= 0) & (row < target.depth.shape[0]) & (column >= 0) & (column < target.depth.shape[1])
    measured = target.depth[row[inside].astype(int), column[inside].astype(int)]
    return z[inside][measured > 0] / measured[measured > 0] - 1


def _both_ways(pair: tuple[_Cloud, _Cloud], pose: Callable[[Pose], Pose]) -> Float[np.ndarray, "m"]:
    """Less the points that are merely hidden. Empty where the two share too little."""
    first, second = pair
    gaps = np.concatenate([_gaps(first, second, pose), _gaps(second, first, pose)])
    gaps = gaps[gaps < _ANOTHER_SURFACE]
    return gaps if len(gaps) > _LEAST_SHARED * sum(len(cloud.points) for cloud in pair) else gaps[:0]


def _miss(pairs: Sequence[tuple[_Cloud, _Cloud]], pose: Callable[[Pose], Pose]) -> float:
    """How far points lie from the other frame's surface, as a share of the depth. Sharing nothing is the worst."""
    gaps = (np.abs(_both_ways(pair, pose)).clip(max=_FARTHEST_APART) for pair in pairs)
    return float(np.mean([gap.mean() if gap.size else _FARTHEST_APART for gap in gaps]))


def _w_first(pose: Pose) -> Pose:
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
    return np.asarray(from_parts(np.roll(turn, -1), pose[:3, 3]))


def _retaken(pose: Pose, taken: ReadOptions, instead: ReadOptions) -> Pose:
    return restated(as_filed(pose, taken), instead)


def _other_conventions(options: ReadOptions) -> Iterator[Reading]:
    for invert, opengl in ((False, False), (True, False), (False, True), (True, True)):
        other = replace(options, invert_poses=invert, opengl_poses=opengl)
        flags = " ".join(flag for flag, is_set in (("--invert-poses", invert), ("--opengl-poses", opengl)) if is_set)
        advice = f"pass {flags}" if flags else "pass neither --invert-poses nor --opengl-poses"
        yield Reading(advice, functools.partial(_retaken, taken=options, instead=other))
    advice = "put w first, in a header that names the columns: qw qx qy qz"
    yield Reading(advice, lambda pose: restated(_w_first(as_filed(pose, options)), options))


def _other_units(frame: Frame, options: ReadOptions) -> Iterator[Reading]:
    """Shrinking the depth is the same as lengthening the steps."""
    nearest, farthest = _USUAL_METRES
    for units in KNOWN_UNITS:
        if nearest < frame.median_depth * frame.units_per_metre / units < farthest:
            longer = functools.partial(with_positions_scaled, factor=units / frame.units_per_metre)
            yield Reading(f"pass --units-per-metre {units:g} if the poses are in metres", longer)
    for units in (1, 100, 1000):
        other = replace(options, pose_units_per_metre=units)
        yield Reading(f"pass --pose-units-per-metre {units}", functools.partial(_retaken, taken=options, instead=other))


def _as_stated(pose: Pose) -> Pose:
    return pose


def _contradict(gaps: Float[np.ndarray, "m"]) -> bool:
    """A thing that moves is seen through too, but leaves most of the view in agreement."""
    return bool(np.mean(gaps < -_ANOTHER_SURFACE) > _HOPELESS and np.median(np.abs(gaps)) > _GOOD_FIT)


def _are_hopeless(pairs: Sequence[tuple[_Cloud, _Cloud]]) -> bool:
    """Whether frames look through each other's surfaces, wherever they share a view."""
    shared = [gaps for pair in pairs if (gaps := _both_ways(pair, _as_stated)).size]
    return 2 * len(shared) >= len(pairs) and all(map(_contradict, shared))


def check_overlap(frames: Sequence[tuple[Frame, Frame]], place: Path, options: ReadOptions) -> None:
    # A map that is repeated is one measurement, and no evidence.
    frames = [(first, second) for first, second in frames if not np.array_equal(first.depth, second.depth)]
    pairs = [(_cloud(first), _cloud(second)) for first, second in frames if first.median_depth and second.median_depth]
    if not pairs or (stated := _miss(pairs, _as_stated)) < _CLEAR_MISS:
        return
    conventions = {reading.advice: _miss(pairs, reading.pose) for reading in _other_conventions(options)}
    units = {reading.advice: _miss(pairs, reading.pose) for reading in _other_units(frames[0][0], options)}
    evidence = f"{place}: the depth contradicts the poses: neighbouring frames lie {stated:.1%} of the depth apart"
    if (least := min(*conventions.values(), *units.values())) < min(stated / _CLEARLY_BETTER, _GOOD_FIT):
        # Conventions that tie give the same steps, so the plainest serves. Units that tie do not.
        likely = [advice for advice, share in conventions.items() if share <= _ABOUT_AS_GOOD * least][:1]
        likely += [advice for advice, share in units.items() if share <= _ABOUT_AS_GOOD * least]
        raise InputError(f"{evidence}; to bring that to {least:.1%}, {', or '.join(likely)}")
    if _are_hopeless(pairs):
        raise InputError(
            f"{evidence}; check their scale and which frame has which, "
            "or pass --ignore-poses, or --no-checks if the scene itself moves"
        )
