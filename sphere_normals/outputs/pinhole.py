"""A frame as a camera without lens distortion would have seen it, for tools that know no other."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from sphere_normals.geometry.camera import Camera


class PinholeView(NamedTuple):
    color: UInt8[np.ndarray, "h w 3"]
    normals: Float[np.ndarray, "h w 3"]  # The camera does not turn, so they move without changing.
    depth: Float[np.ndarray, "h w"]
    sure: Bool[np.ndarray, "h w"]


def _is_pinhole(camera: Camera) -> bool:
    return not camera.coefficients().any() and not camera.matrix[0, 1]


@jax.jit
def _widest_inside(camera: Camera) -> Float[Array, "3 3"]:
    columns, rows = camera.pixels()
    left, right = (camera.unproject(columns[:, side, None], rows).x for side in (0, -1))
    top, bottom = (camera.unproject(columns, rows[side, None]).y for side in (0, -1))
    fx = (camera.width - 1) / (right.min() - left.max())
    fy = (camera.height - 1) / (bottom.min() - top.max())
    return jnp.array([[fx, 0, -fx * left.max()], [0, fy, -fy * top.max()], [0, 0, 1]])


def pinhole_matrix(camera: Camera) -> Float[np.ndarray, "3 3"]:
    """K of the widest pinhole view, at the camera's size, in which every pixel was seen."""
    return np.asarray(camera.matrix if _is_pinhole(camera) else _widest_inside(camera))


@jax.jit
def _sources(camera: Camera) -> tuple[Float[Array, "h w"], Float[Array, "h w"]]:
    """For each pixel of the pinhole view, its column and its row in the camera's own."""
    pinhole = replace(camera, matrix=_widest_inside(camera), distortion=None)
    return camera.project(pinhole.unproject(*pinhole.pixels()))


def undistorter(camera: Camera, method: int = cv2.INTER_NEAREST) -> Callable[[np.ndarray], np.ndarray]:
    """Takes an image from the camera's own grid to that of `pinhole_matrix`."""
    if _is_pinhole(camera):
        return lambda image: image
    column, row = (np.asarray(part, np.float32) for part in _sources(camera))
    return lambda image: cv2.remap(image, column, row, method, borderMode=cv2.BORDER_REPLICATE)


def undistorted(view: PinholeView, camera: Camera) -> PinholeView:
    """Only colour is interpolated."""
    moved = undistorter(camera)
    return PinholeView(
        color=undistorter(camera, cv2.INTER_CUBIC)(view.color),
        normals=moved(view.normals),
        depth=moved(view.depth),
        sure=moved(view.sure.astype(np.uint8)) > 0,
    )
