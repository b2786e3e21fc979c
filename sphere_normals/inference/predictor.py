"""The one call: an RGB-D frame in; normals, completed depth and expected error out."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from sphere_normals.errors import InputError
from sphere_normals.frames.prediction import Maps, Prediction
from sphere_normals.geometry.camera import Camera
from sphere_normals.inference.backbone import frozen_variables
from sphere_normals.inference.traces import compiled
from sphere_normals.inference.weights import BUNDLED, Weights, load_weights
from sphere_normals.io.checks import check_camera, check_same_view, check_size, suits
from sphere_normals.io.units import as_rgb, check_color_range, color_as_bytes, depth_as_metres
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.pipeline import predict

FRAMES_IN_FLIGHT = 2  # One call nearly fills the machine, and a second its gaps.

type Color = Shaped[np.ndarray | Array, "*batch H W 3"] | None
type Depth = Shaped[np.ndarray | Array, "*batch h w"]
type Intrinsics = Float[np.ndarray | Array, "*batch 3 3"] | Camera


def _output_camera(color: Color, depth: Depth, intrinsics: Intrinsics) -> Camera:
    """Checks the shapes, and gives the camera of the output grid."""
    batch, grid = depth.shape[:-2], depth.shape[-2:]
    if depth.ndim not in (2, 3) or 0 in depth.shape or (batch and grid[1] in (1, 3)):
        raise InputError(f"depth must be (H, W) or (B, H, W), not {depth.shape}")
    if color is not None:
        if color.ndim != depth.ndim + 1 or color.shape[:-3] != batch or color.shape[-1] != 3:
            raise InputError(f"colour must be RGB, channels last, to go with depth {depth.shape}; it is {color.shape}")
        check_same_view("colour", color.shape[-3:-1], "depth", grid)
        check_size("depth", *grid)
        grid = color.shape[-3:-1]
    height, width = grid
    check_size("the frame", height, width)
    camera = intrinsics if isinstance(intrinsics, Camera) else Camera(intrinsics, width, height)
    if camera.matrix.shape not in ((3, 3), (*batch, 3, 3)):
        raise InputError(f"intrinsics must be a 3x3 matrix, or one for each frame, not {camera.matrix.shape}")
    check_same_view("the camera", (camera.height, camera.width), "the frame", (height, width))
    return camera.resized(width, height)


def _flatten(camera: Camera, frames: int) -> Camera:
    """The camera with one batch axis."""
    matrix, distortion = camera.matrix, camera.distortion
    if distortion is not None:
        distortion = jnp.broadcast_to(distortion, (frames, distortion.shape[-1]))
    return replace(camera, matrix=jnp.broadcast_to(matrix, (frames, 3, 3)), distortion=distortion)


class Predictor:
    """A network and its weights. Each new frame size compiles once."""

    task = "rgbd"

    def __init__(self, weights: Weights, backbone: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(weights.config, NetworkConfig):
            raise InputError(f"{weights.name}: weights of a colour-only network; open them with ColorPredictor.load")
        self.weights, self.config = weights, weights.config
        self.params = jax.device_put(weights.params | frozen_variables(weights.config, backbone))
        self._compiled = compiled(lambda *arguments: Predictor.apply(self, *arguments), self.config)

    @staticmethod
    def load(path: str | os.PathLike[str] | None = None, backbone: str | os.PathLike[str] | None = None) -> Predictor:
        """The bundled weights "fast", which are the default, or "sharp"; or those of a file that training wrote.

        `sharp` needs DINOv2-small. It is downloaded once, unless `backbone` is a folder with its `model.safetensors`.
        """
        return Predictor(load_weights(BUNDLED["fast"] if path is None else path), backbone)

    @property
    def needs_depth(self) -> bool:
        """Any weights take a frame with no depth, but only those with a backbone make much of it."""
        return not self.config.has_backbone

    def apply(self, params: Any, color: Color, depth: Depth, intrinsics: Intrinsics) -> Prediction:
        """The pure function, for `jit`, `vmap` and `grad`. It checks shapes, but not values."""
        camera, batch = _output_camera(color, depth, intrinsics), depth.shape[:-2]
        frames = math.prod(batch)
        prediction = predict(
            params,
            self.config,
            None if color is None else color_as_bytes(jnp.asarray(color)).reshape(frames, *color.shape[-3:]),
            depth_as_metres(jnp.asarray(depth)).reshape(frames, *depth.shape[-2:]),
            _flatten(camera, frames),
        )
        return jax.tree.map(lambda field: field.reshape(*batch, *field.shape[1:]), prediction)

    def __call__(self, color: Color, depth: Depth | None, intrinsics: Intrinsics) -> Prediction:
        """Predicts for one frame, or for a batch along a leading axis, and returns NumPy arrays.

        Args:
            color: RGB, RGBA or grey, as uint8, uint16 or floats from 0 to 1; or None. Any size of the depth's view.
            depth: Float metres, or integer millimetres. 0, negative values, NaN, infinity and 65535 are holes.
                None stands for no depth at all, with one picture.
            intrinsics: K for the output grid, which is the colour's if there is colour; or a `Camera` of any size.

        Raises:
            InputError: If the arguments cannot describe one frame.
        """
        if depth is None and color is None:
            raise InputError("a frame needs colour, depth or both")
        depth = np.zeros(np.shape(color)[:2], np.float32) if depth is None else np.asarray(depth)  # type: ignore[arg-type]
        color = None if color is None else as_rgb(np.asarray(color), depth.ndim - 2)
        if isinstance(intrinsics, Camera):
            lens = None if intrinsics.distortion is None else np.asarray(intrinsics.distortion, np.float32).squeeze()
            intrinsics = replace(intrinsics, matrix=np.asarray(intrinsics.matrix, np.float32), distortion=lens)
        else:
            intrinsics = np.asarray(intrinsics, np.float32)
        camera = _output_camera(color, depth, intrinsics)
        check_camera("intrinsics", camera)
        if color is not None:
            check_color_range("colour", color)
            if suits(np.asarray(camera.matrix), depth.shape[-2:]) and not suits(
                np.asarray(camera.matrix), color.shape[-3:-1]
            ):
                raise InputError("intrinsics: this K is the depth's; give the colour's, or Camera(K, width, height)")

        if depth.ndim == 2 or jax.default_backend() != "cpu":
            return Prediction(*map(np.array, self._compiled(self.params, color, depth, camera)))
        return self._frame_by_frame((color, depth, jax.device_get(_flatten(camera, len(depth)))), len(depth))

    def maps(self, color: Color, depth: Depth, camera: Camera) -> Maps:
        return self(color, depth, camera)._asdict()

    def _frame_by_frame(self, batch: tuple[Color, Depth, Camera], count: int) -> Prediction:
        """On a CPU that is quickest, and needs neither more memory nor another compilation."""

        def predict_one(index: int) -> tuple[Array, ...]:
            return self._compiled(self.params, *jax.tree.map(lambda field: field[index], batch))

        def store(index: int) -> None:
            for whole, field in zip(results, predict_one(index) if index else first, strict=True):
                whole[index] = field

        first = predict_one(0)
        results = [np.empty((count, *field.shape), field.dtype) for field in first]
        with ThreadPoolExecutor(FRAMES_IN_FLIGHT) as pool:
            list(pool.map(store, range(count)))
        return Prediction._make(results)
