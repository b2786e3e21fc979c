"""Poses that agree best with many measured motions between them, so that a closed loop takes the drift away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.rigid import Poses, adjoint, motion_of, twist_of

_ITERATIONS = 4
_OUTLIER = 30.0  # The squared deviations at which a link counts half, so that a false one bends nothing.
_DAMPING = 1e-3  # Holds a pose where no link does.


class Link(NamedTuple):
    source: int
    target: int
    target_from_source: Pose
    information: Float[np.ndarray, "6 6"]  # On a twist of the source in the target's frame.


def relaxed(poses: Poses, links: Sequence[Link]) -> Poses:
    """By Gauss-Newton, with twists in the world's frame. The first pose stays."""
    sources, targets, measured, information = map(np.array, zip(*links, strict=True))
    unit = sparse.eye_array(len(poses), format="csr")
    differences = sparse.kron((unit[sources] - unit[targets])[:, 1:], np.eye(6), format="csr")
    places = np.arange(len(links) + 1)  # Of the links' blocks along a diagonal.
    for iteration in range(_ITERATIONS):
        target_from_world = np.linalg.inv(poses[targets])
        errors = twist_of(target_from_world @ poses[sources] @ np.linalg.inv(measured))
        squares = np.einsum("ni,nij,nj->n", errors, information, errors)
        # At first every link counts, or one that closes a long loop would be taken for false.
        trusted = information / (1 + (iteration > 0) * squares / _OUTLIER)[:, None, None]
        to_target = adjoint(target_from_world)
        diagonal = sparse.bsr_array((to_target.mT @ trusted @ to_target, places[:-1], places))
        curvature = differences.T @ diagonal @ differences
        slope = differences.T @ (to_target.mT @ trusted @ errors[..., None]).ravel()
        twists = -spsolve((curvature + _DAMPING * sparse.eye_array(len(slope))).tocsc(), slope)
        fixed = poses[:1]
        moved = motion_of(twists.reshape(-1, 6)) @ poses[1:]
        poses = np.concatenate([fixed, moved])
    return poses
