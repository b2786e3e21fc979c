"""Where the camera was. Each frame is aligned with a keyframe, and the keyframes with all that they overlap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.aligning import Alignment, align
from sphere_normals.reconstruction.landmarks import Landmarks, landmarks_of, rough_motion
from sphere_normals.reconstruction.pose_graph import Link, relaxed
from sphere_normals.reconstruction.pyramid import Pyramid, pyramid_of
from sphere_normals.reconstruction.rigid import view_distances
from sphere_normals.reconstruction.scan import Scan

_WORLD = 0  # The first node of the graph. Keyframes follow it.
_APART = 0.15  # By `view_distances`: a frame so far from every keyframe becomes one.
_LITTLE_OVERLAP = 0.5  # So does one that shares less with its keyframe.
_REACH = 0.8  # Keyframes that are further apart have too little in common to be linked.
_NEAR_LINKS, _LOOP_LINKS = 3, 2
_RECENT = 8  # Keyframes. A link to an older one closes a loop.
_SEARCHED = 24  # Keyframes in which a lost frame is looked for; the next frame tries others.
_GIVEN = np.diag(np.repeat([np.radians(2), 0.05], 3) ** -2)  # A capture's own poses: 2 degrees and 5 cm.
_FIXED = 1e6 * _GIVEN


class _Keyframe(NamedTuple):
    pyramid: Pyramid
    landmarks: Landmarks


class _Place(NamedTuple):
    node: int
    node_from_camera: Pose


class Tracker:
    """Takes frames in the order of their recording. Its memory follows the scene's size, not their number."""

    def __init__(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._keyframes: dict[int, _Keyframe] = {}  # By their node.
        self._poses = np.eye(4)[None]  # Of the nodes.
        self._links: list[Link] = []
        self._places: dict[int, _Place] = {}  # By the frame's number.
        self._is_anchored = False
        self._last_given = np.eye(4)
        self._searches = 0

    def poses(self) -> dict[int, Pose]:
        """World from camera, by number, of the frames that were not lost."""
        return {number: self._pose_of(number) for number in self._places}

    def track(self, number: int, scan: Scan) -> None:
        """The world is the camera of the first frame that shows enough to be tracked from."""
        pyramid = pyramid_of(scan)
        if not self._is_anchored:
            is_anchor = align(pyramid, pyramid, np.eye(4)).is_sound
            if is_anchor or not self._places:
                self._start_afresh()
                self._add_keyframe(number, scan, pyramid, Link(_WORLD + 1, _WORLD, np.eye(4), _FIXED))
                self._is_anchored = is_anchor
            return
        for node, guess in self._guesses(number, scan):
            if (found := align(pyramid, self._keyframes[node].pyramid, guess)).is_sound:
                self._place(number, scan, pyramid, node, found)
                return

    def refine(self, number: int, scan: Scan, given: Pose) -> None:
        """Where alignment fails, the frame moves from the one before as its given pose does."""
        pyramid = pyramid_of(scan)
        guess = given
        if self._places:
            guess = self._pose_of(next(reversed(self._places))) @ np.linalg.inv(self._last_given) @ given
        self._last_given = given
        prior = Link(len(self._poses), _WORLD, given, _GIVEN)
        if not self._keyframes:
            self._add_keyframe(number, scan, pyramid, prior)
            return
        node, start = self._from_nearest(guess, pyramid.depth)
        found = align(pyramid, self._keyframes[node].pyramid, start)
        if not found.is_sound:
            found = Alignment(start, _GIVEN, overlap=1, conflict=0, likeness=0, play=np.inf)
        self._place(number, scan, pyramid, node, found, prior)

    def _pose_of(self, number: int) -> Pose:
        place = self._places[number]
        return self._poses[place.node] @ place.node_from_camera

    def _by_distance(self, pose: Pose, depth: float) -> dict[int, float]:
        """The keyframes, nearest first."""
        distances = view_distances(list(self._poses[1:]), pose, depth)
        return {int(index) + 1: float(distances[index]) for index in distances.argsort()}

    def _from_nearest(self, pose: Pose, depth: float) -> _Place:
        node = next(iter(self._by_distance(pose, depth)))
        return _Place(node, np.linalg.inv(self._poses[node]) @ pose)

    def _guesses(self, number: int, scan: Scan) -> Iterator[_Place]:
        """The cheap and likely ones first: the camera went on as before, or stood still, or jumped."""
        depth, latest = scan.typical_depth(), next(reversed(self._places))
        last = self._pose_of(latest)
        if latest == number - 1 and latest - 1 in self._places:
            yield self._from_nearest(last @ np.linalg.inv(self._pose_of(latest - 1)) @ last, depth)
        yield self._from_nearest(last, depth)

        nearest, *others = self._by_distance(last, depth)
        searched = np.roll(others, -self._searches * _SEARCHED * (latest < number - 1))[:_SEARCHED]
        self._searches += 1
        landmarks = landmarks_of(scan)
        for node in (nearest, *searched.tolist()):
            if (motion := rough_motion(landmarks, self._keyframes[node].landmarks)) is not None:
                yield _Place(node, motion)

    def _place(self, number: int, scan: Scan, pyramid: Pyramid, node: int, found: Alignment, *priors: Link) -> None:
        pose = self._poses[node] @ found.target_from_source
        if min(self._by_distance(pose, pyramid.depth).values()) < _APART and found.overlap > _LITTLE_OVERLAP:
            self._places[number] = _Place(node, found.target_from_source)
            return
        link = Link(len(self._poses), node, found.target_from_source, found.information)
        self._links += [*priors, *self._further_links(pyramid, pose, node)]
        self._add_keyframe(number, scan, pyramid, link)

    def _further_links(self, pyramid: Pyramid, pose: Pose, parent: int) -> Iterator[Link]:
        """Of a new keyframe."""
        new = len(self._poses)
        distances = self._by_distance(pose, pyramid.depth)
        reached = [node for node, distance in distances.items() if distance < _REACH and node != parent]
        old = [node for node in reached[_NEAR_LINKS:] if node < new - _RECENT]
        for node in reached[:_NEAR_LINKS] + old[:_LOOP_LINKS]:
            found = align(pyramid, self._keyframes[node].pyramid, np.linalg.inv(self._poses[node]) @ pose)
            if found.is_sound:
                yield Link(new, node, found.target_from_source, found.information)

    def _add_keyframe(self, number: int, scan: Scan, pyramid: Pyramid, link: Link) -> None:
        self._keyframes[link.source] = _Keyframe(pyramid, landmarks_of(scan))
        self._places[number] = _Place(link.source, np.eye(4))
        self._links.append(link)
        poses = np.concatenate([self._poses, [self._poses[link.target] @ link.target_from_source]])
        self._poses = relaxed(poses, self._links)
