"""A rough motion between two frames that lie too far apart for alignment, from corners that look alike."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.rigid import motion_of
from sphere_normals.reconstruction.scan import Scan

_CORNERS = 800
_FAINTEST = 7  # The step in brightness that makes a corner. OpenCV's 20 finds few indoors.
_RATIO = 0.8  # Lowe's test: the best match must be so much nearer than the next.
_LEAST_AGREEING = 10
_PIXELS_OFF = 4.0


class Landmarks(NamedTuple):
    pixels: Float[np.ndarray, "n 2"]
    points: Float[np.ndarray, "n 3"]
    descriptors: UInt8[np.ndarray, "n 32"]
    matrix: Float[np.ndarray, "3 3"]


def landmarks_of(scan: Scan) -> Landmarks:
    grey = cv2.cvtColor(scan.color, cv2.COLOR_RGB2GRAY)
    detector = cv2.ORB.create(_CORNERS, fastThreshold=_FAINTEST)
    corners, descriptors = detector.detectAndCompute(grey, (scan.depth > 0).astype(np.uint8) * 255)
    pixels = np.array([corner.pt for corner in corners]).reshape(-1, 2)
    column, row = pixels.round().astype(int).T
    rays = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(scan.matrix).T
    return Landmarks(pixels, rays * scan.depth[row, column, None], descriptors, scan.matrix)


def rough_motion(source: Landmarks, target: Landmarks) -> Pose | None:
    """The target from the source, if enough corners agree on one."""
    if min(len(source.pixels), len(target.pixels)) < _LEAST_AGREEING:
        return None
    candidates = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(source.descriptors, target.descriptors, k=2)
    matches = [best for best, second in candidates if best.distance < _RATIO * second.distance]
    if len(matches) < _LEAST_AGREEING:
        return None
    points = source.points[[match.queryIdx for match in matches]]
    pixels = target.pixels[[match.trainIdx for match in matches]]
    is_found, turn, step, agreeing = cv2.solvePnPRansac(
        points, pixels, target.matrix, np.zeros(4), iterationsCount=500, reprojectionError=_PIXELS_OFF
    )
    return motion_of(np.r_[turn.ravel(), step.ravel()]) if is_found and len(agreeing) >= _LEAST_AGREEING else None
