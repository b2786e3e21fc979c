"""The motion between two frames, by Gauss-Newton on point-to-plane distances and brightness, from coarse to fine."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int

from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.pyramid import FAINT_TEXTURE, Grid, Pyramid
from sphere_normals.reconstruction.rigid import adjoint, motion_of
from sphere_normals.reconstruction.scan import moved

type Vectors = Float[np.ndarray, "3 n"]
type Values = Float[np.ndarray, "n"]
type Information = Float[np.ndarray, "6 6"]


class _Stage(NamedTuple):
    halvings: int  # From the finest grid.
    slack: float  # How far apart the surfaces may still be, as a share of the depth.
    shape_share: float  # Neighbours share their error of depth, but not of brightness. So that has the last word.
    iterations: int


_STAGES = (
    _Stage(halvings=2, slack=0.04, shape_share=1.5, iterations=12),
    _Stage(halvings=2, slack=0.015, shape_share=1.5, iterations=8),
    _Stage(halvings=1, slack=0.005, shape_share=0.5, iterations=8),
    _Stage(halvings=0, slack=0.001, shape_share=0.15, iterations=8),
)
_GATE = 6.0  # Deviations along the ray past which two points lie on different surfaces.
_LEAST_GATE = 0.025  # The same as a share of the depth, since a slanted pixel spans some.
_SAME_FACING = 0.7  # The cosine between two normals of one surface.
_SETTLED = 0.05  # A step under this share of the slack ends a stage.
_DAMPING = 1e-6  # Of the whole curvature. It holds the pose along what the frames do not fix.
_INDEPENDENT_PIXELS = 100  # Errors are smooth across a frame, so it tells about as much as so many pixels would.

_BRIGHTNESS_NOISE = 0.02  # Of the logarithm.
_BRIGHTNESS_PER_SLACK = 2.0  # While the frames are still apart, larger differences are to be expected.
_LIGHTING_PIXELS = 13  # What two frames differ by across such a window is exposure, vignetting or gloss.

# Nineteen in twenty right alignments pass these, on real and on rendered walks. Of wrong ones, only symmetries do.
_LEAST_OVERLAP = 0.25
_MOST_CONFLICT = 0.04
_LEAST_LIKENESS = 0.4
_MOST_PLAY = 0.2
# In a quick turn the colour lags behind the depth. Less likeness will do if the shapes leave no doubt.
_CLEAR_OVERLAP, _CLEAR_CONFLICT, _CLEAR_LIKENESS = 0.7, 0.005, 0.1


class Alignment(NamedTuple):
    target_from_source: Pose
    information: Information  # On a twist of the source in the target's frame.
    overlap: float  # The share of the source's points that lie on the target's surface.
    conflict: float  # Beside those, the share of either frame's points that the other looked through.
    likeness: float  # The correlation of the pictures' slopes.
    play: float  # How far the source can slide unnoticed, as a share of the depth. Large along a bare wall.

    @property
    def is_sound(self) -> bool:
        is_clear = self.overlap > _CLEAR_OVERLAP and self.conflict < _CLEAR_CONFLICT
        agrees = self.conflict < _MOST_CONFLICT and self.likeness > (_CLEAR_LIKENESS if is_clear else _LEAST_LIKENESS)
        return agrees and self.overlap > _LEAST_OVERLAP and self.play < _MOST_PLAY


class _Matches(NamedTuple):
    """Points of the source on the target's surface. All is in the target's frame."""

    in_source: np.ndarray  # Flat indices.
    points: Vectors
    normals: Vectors  # The target's.
    distances: Values  # From the target's planes.
    deviations: Values  # Of those.
    brightness: Float[np.ndarray, "3 n"]  # The target's, with its slopes.
    looked_through: int  # The number of other points, in space that the target saw to be empty.


def _matches(source: Grid, target: Grid, target_from_source: Pose, slack: float) -> _Matches:
    def kept(mask: Bool[np.ndarray, "n"], *arrays: np.ndarray) -> list[np.ndarray]:
        return [array.compress(mask, -1) for array in arrays]

    height, width, _ = target.brightness.shape
    in_source = np.flatnonzero(source.points[2])
    points = moved(source.points.take(in_source, 1), target_from_source)
    column, row = target.matrix[:2] @ (points / np.maximum(points[2], 1e-6))
    is_in_view = (column > 0) & (column < width - 1) & (row > 0) & (row < height - 1) & (points[2] > 0)
    in_source, points, column, row = kept(is_in_view, in_source, points, column, row)

    in_target = (row + 0.5).astype(np.int32) * width + (column + 0.5).astype(np.int32)
    theirs, normals = target.points.take(in_target, 1), target.normals.take(in_target, 1)
    deviations = np.sqrt(source.errors[in_source] ** 2 + target.errors[in_target] ** 2 + (slack * points[2]) ** 2)
    gate = _GATE * deviations + _LEAST_GATE * points[2]
    own_normals = target_from_source[:3, :3].astype(np.float32) @ source.normals.take(in_source, 1)
    is_match = (
        (np.abs(theirs[2] - points[2]) < gate) & (theirs[2] > 0) & ((own_normals * normals).sum(0) > _SAME_FACING)
    )
    looked_through = int((theirs[2] - points[2] > gate).sum())

    distances = (normals * (points - theirs)).sum(0)
    in_source, points, normals, distances, deviations = kept(
        is_match, in_source, points, normals, distances, deviations
    )
    column, row = kept(is_match, column, row)
    seen = cv2.remap(target.brightness, column[None], row[None], cv2.INTER_LINEAR)[0].T if len(row) else points
    return _Matches(in_source, points, normals, distances, deviations, seen, looked_through)


def _uphill(slopes: Float[np.ndarray, "2 n"], points: Vectors, matrix: Float[np.ndarray, "3 3"]) -> Vectors:
    """How the brightness under each point changes as the point moves."""
    x, y, z = points
    across, down = slopes[0] * matrix[0, 0] / z, slopes[1] * matrix[1, 1] / z
    return np.stack([across, down, -(across * x + down * y) / z])


def _jacobian(points: Vectors, directions: Vectors) -> Float[np.ndarray, "6 n"]:
    """How a twist moves each point along its direction."""
    (x, y, z), (dx, dy, dz) = points, directions
    return np.stack([y * dz - z * dy, z * dx - x * dz, x * dy - y * dx, dx, dy, dz])


class _Term(NamedTuple):
    directions: Vectors
    residuals: Values
    weights: Values


def _local_mean(values: Values, places: Int[np.ndarray, "n"], shape: tuple[int, ...]) -> Values:
    """Of values that lie at some pixels of a picture."""
    sums = np.zeros((*shape, 2), np.float32)
    sums.reshape(-1, 2)[places] = np.column_stack([values, np.ones_like(values)])
    total, count = cv2.blur(sums, (_LIGHTING_PIXELS, _LIGHTING_PIXELS)).reshape(-1, 2)[places].T
    return total / count


def _rarity(normals: Vectors) -> Values:
    """From a half to five. Else a slight bow in a wide floor would outvote the one small face that fixes a turn."""
    direction = np.ravel_multi_index(tuple(np.round(2 * normals + 2).astype(np.intp)), (5, 5, 5))
    share = np.bincount(direction).astype(np.float32)[direction] / len(direction)
    return 0.5 / (share + 0.1)


def _terms(source: Grid, target: Grid, matches: _Matches, stage: _Stage) -> tuple[_Term, _Term]:
    """Of shape and of brightness, each with Cauchy's weights."""
    rarity = stage.shape_share * _rarity(matches.normals)
    shape = _Term(matches.normals, matches.distances, rarity / (matches.deviations**2 + matches.distances**2))
    change = matches.brightness[0] - source.brightness.reshape(-1, 3)[matches.in_source, 0]
    change -= _local_mean(change, matches.in_source, source.brightness.shape[:2])
    noise = _BRIGHTNESS_NOISE + _BRIGHTNESS_PER_SLACK * stage.slack
    uphill = _uphill(matches.brightness[1:], matches.points, target.matrix)
    return shape, _Term(uphill, change, 1 / (noise**2 + change**2))


def _step(points: Vectors, terms: tuple[_Term, _Term]) -> Float[np.ndarray, "6"]:
    curvature, slope = np.zeros((6, 6)), np.zeros(6)
    for term in terms:
        jacobian = _jacobian(points, term.directions)
        weighted = jacobian * term.weights
        curvature += weighted @ jacobian.T
        slope += weighted @ term.residuals
    return -np.linalg.solve(curvature + _DAMPING * np.trace(curvature) * np.eye(6), slope)


def _shared_information(points: Vectors, term: _Term, own_directions: Vectors) -> Information:
    """A point's mean, from what both frames show. From one alone, its noise would pass for texture and relief."""
    products = (_jacobian(points, term.directions) * term.weights) @ _jacobian(points, own_directions).T
    strengths, axes = np.linalg.eigh((products + products.T).astype(float) / (2 * len(term.weights)))
    return axes * strengths.clip(0) @ axes.T


def _judged(source: Grid, target: Grid, target_from_source: Pose, depth: float) -> Alignment:
    stage = _STAGES[-1]
    turn = target_from_source[:3, :3].astype(np.float32)
    matches = _matches(source, target, target_from_source, stage.slack)
    count = len(matches.in_source)
    if count < _INDEPENDENT_PIXELS:
        return Alignment(target_from_source, np.zeros((6, 6)), overlap=0, conflict=1, likeness=0, play=np.inf)
    shape, brightness = _terms(source, target, matches, stage)
    own_slopes = source.brightness.reshape(-1, 3)[matches.in_source, 1:].T
    own_uphill = turn @ _uphill(own_slopes, source.points[:, matches.in_source], source.matrix)
    own_normals = turn @ source.normals[:, matches.in_source]
    information = _shared_information(matches.points, shape, own_normals)
    information += _shared_information(matches.points, brightness, own_uphill)

    # A turn about the middle of what is seen moves points by about a third of their depth.
    from_middle = motion_of(np.r_[0, 0, 0, matches.points.mean(1)])
    comparable = adjoint(from_middle) * np.repeat([3.0, depth], 3)
    weakest = np.linalg.eigvalsh(comparable.T @ information @ comparable)[0]

    floor = count * (FAINT_TEXTURE * target.matrix[0, 0] / depth) ** 2
    energies = (own_uphill**2).sum() + floor, (brightness.directions**2).sum() + floor
    backwards = _matches(target, source, np.linalg.inv(target_from_source), stage.slack)
    looked_through = matches.looked_through + backwards.looked_through
    overlap = count / np.count_nonzero(source.points[2])
    return Alignment(
        target_from_source,
        information * _INDEPENDENT_PIXELS * overlap,
        overlap,
        conflict=looked_through / (looked_through + count),
        likeness=float(((own_uphill * brightness.directions).sum() + floor) / np.sqrt(energies[0] * energies[1])),
        play=float(max(weakest, 1e-12) ** -0.5),
    )


def align(source: Pyramid, target: Pyramid, guess: Pose) -> Alignment:
    """From a guess of the target from the source. Whether the outcome can be used is its `is_sound`."""
    pose = guess
    for stage in _STAGES:
        grids = source.grids[stage.halvings], target.grids[stage.halvings]
        for _ in range(stage.iterations):
            matches = _matches(*grids, pose, stage.slack)
            if len(matches.in_source) < 6:
                break
            twist = _step(matches.points, _terms(*grids, matches, stage))
            pose = motion_of(twist) @ pose
            if np.linalg.norm(twist / np.repeat([1, target.depth], 3)) < _SETTLED * stage.slack:
                break
    return _judged(source.grids[0], target.grids[0], pose, target.depth)
