"""A frame as fusion and tracking take it: through a pinhole, with what is known of each pixel's depth."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt8

from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.registration import register_depth
from sphere_normals.inference.protocol import AnyPredictor
from sphere_normals.io.images import resize_smooth
from sphere_normals.outputs.pinhole import pinhole_matrix, undistorter

_LEAST_PIXELS = 640 * 480  # A smaller depth map is enlarged under the guidance of its picture, up to this.
_TRUSTED = 0.5  # The confidence from which a pixel counts as measured, and not as guessed.
_GREY = 180  # The colour of a frame that has none.


class Scan(NamedTuple):
    depth: Float[np.ndarray, "h w"]  # 0 where there is none.
    matrix: Float[np.ndarray, "3 3"]
    expected_depth_error: Float[np.ndarray, "h w"]
    is_measured: Bool[np.ndarray, "h w"]
    normals: Float[np.ndarray, "h w 3"]
    color: UInt8[np.ndarray, "h w 3"]

    def thinned(self, step: int) -> Scan:
        """Every `step`-th pixel each way, from the first."""
        images = {name: image[::step, ::step] for name, image in self._asdict().items() if name != "matrix"}
        return Scan(matrix=self.matrix / np.float32([[step], [step], [1]]), **images)

    def rays(self) -> Float[np.ndarray, "3 h w"]:
        """Scaled to z = 1."""
        height, width = self.depth.shape
        rows, columns = np.indices((height, width), np.float32, sparse=True)
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        return np.stack(np.broadcast_arrays((columns - cx) / fx, (rows - cy) / fy, np.float32(1)))

    def points(self) -> Float[np.ndarray, "3 n"]:
        """Of the pixels that have depth."""
        return (self.rays() * self.depth)[:, self.depth > 0]

    def typical_depth(self) -> float:
        """The median; 0 if there is no depth."""
        some = self.thinned(step_for(self.depth.size, 80 * 60)).depth
        return float(np.median(some[some > 0])) if some.any() else 0.0


def step_for(pixels: int, wanted: int) -> int:
    """The power of two by which to thin an image of so many pixels, to come nearest to the wanted number."""
    return 2 ** max(round(math.log2(pixels / wanted) / 2), 0)


def moved(points: Float[np.ndarray, "3 n"], new_from_old: Pose) -> Float[np.ndarray, "3 n"]:
    rigid = new_from_old.astype(points.dtype)
    return rigid[:3, :3] @ points + rigid[:3, 3:]


def raw_scan(frame: Frame, max_depth: float = math.inf) -> Scan:
    """The sensor's own depth, taken to be exact, on surfaces that are taken to face the camera."""
    depth = frame.depth
    height, width = depth.shape
    camera = frame.camera.resized(width, height)
    if camera.distortion is not None:
        depth = np.asarray(register_depth(depth, camera, replace(camera, distortion=None), np.eye(4)))
    return Scan(
        depth=depth * (depth < max_depth),
        matrix=np.asarray(camera.matrix, np.float32),
        expected_depth_error=np.zeros_like(depth),
        is_measured=depth > 0,
        normals=np.broadcast_to(np.float32([0, 0, -1]), (height, width, 3)),
        color=np.broadcast_to(np.uint8(_GREY), (height, width, 3)),
    )


def _fused_camera(frame: Frame) -> Camera:
    """A phone's picture has many more pixels than a volume can use."""
    camera = frame.camera
    zoom = math.sqrt(max(frame.depth.size, _LEAST_PIXELS) / (camera.width * camera.height))
    return camera.resized(round(zoom * camera.width), round(zoom * camera.height)) if zoom < 1 else camera


def predicted_scan(predictor: AnyPredictor, frame: Frame) -> Scan:
    camera = _fused_camera(frame)
    color = None if frame.color is None else resize_smooth(frame.color, camera.width, camera.height)
    maps = predictor.maps(color, frame.sensed_depth, camera)
    undistort = undistorter(camera)
    is_known = np.isfinite(maps["expected_depth_error"])
    return Scan(
        depth=undistort(maps["depth"] * is_known),
        matrix=pinhole_matrix(camera).astype(np.float32),
        expected_depth_error=undistort(maps["expected_depth_error"]),
        is_measured=undistort(maps["confidence"]) > _TRUSTED,
        normals=undistort(maps["normals"]),
        color=np.full(maps["normals"].shape, _GREY, np.uint8) if color is None else undistort(color),
    )
