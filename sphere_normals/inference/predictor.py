"""The one call: an RGB-D frame in; normals, completed depth and expected errors out."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.frames.prediction import Maps, Prediction
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.inference.arguments import Arguments, Color, Depth, Intrinsics, as_arguments, checked_arguments
from sphere_normals.inference.backbone import frozen_variables
from sphere_normals.inference.padding import cropped, padded
from sphere_normals.inference.programs import Programs
from sphere_normals.inference.weights import BUNDLED, Weights, load_weights
from sphere_normals.io.checks import check_size
from sphere_normals.io.units import color_as_bytes, depth_as_metres, with_range_limits
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.layers import Params
from sphere_normals.models.pipeline import predict

FRAMES_IN_FLIGHT = 2  # One call nearly fills the machine, and a second its gaps.
# For warming up: a program does not depend on such values.
_ANY_FOV_DEG = 60
_ANY_LENS = np.array([0.01, 0, 0, 0])


def _for_each_frame(camera: Camera, frames: int) -> Camera:
    """The camera with one batch axis. For NumPy and JAX arrays alike."""

    def repeated(array: jax.Array | np.ndarray, own_axes: int) -> jax.Array | np.ndarray:
        return array.__array_namespace__().broadcast_to(array, (frames, *array.shape[-own_axes:]))

    lens = None if camera.distortion is None else repeated(camera.distortion, 1)
    return replace(camera, matrix=repeated(camera.matrix, 2), distortion=lens)


def _predict(config: NetworkConfig, params: Params, frames: Arguments) -> Prediction[jax.Array]:
    """At the frames' own size."""
    batch = frames.depth.shape[:-2]
    count = math.prod(batch)
    stored = jnp.asarray(frames.depth).reshape(count, *frames.depth.shape[-2:])
    depth = with_range_limits(depth_as_metres(stored, frames.units_per_metre), stored)
    color = frames.color
    if color is not None:
        color = color_as_bytes(jnp.asarray(color)).reshape(count, *color.shape[-3:])
    prediction = predict(params, config, color, depth, _for_each_frame(frames.camera, count))
    return jax.tree.map(lambda field: field.reshape((*batch, *field.shape[1:])), prediction)


class Predictor:
    """A network and its weights. Threads may share one, and it can be pickled for another process."""

    task = "rgbd"

    def __init__(self, weights: Weights, backbone: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(weights.config, NetworkConfig):
            raise InputError(f"{weights.name}: weights of a colour-only network; open them with ColorPredictor.load")
        self.weights = weights
        self.config = weights.config
        self._backbone = None if backbone is None else Path(backbone).absolute()
        self._programs: Programs = Programs(functools.partial(_predict, self.config), self.config)
        self.params = jax.device_put(weights.params | frozen_variables(weights.config, backbone))

    def __getstate__(self) -> tuple[Weights, Path | None]:
        """Compiled programs stay behind."""
        return self.weights, self._backbone

    def __setstate__(self, state: tuple[Weights, Path | None]) -> None:
        Predictor.__init__(self, *state)
        self._programs = self._programs.shared_by_copies()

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

    def apply(
        self,
        params: Params,
        color: Color | None,
        depth: Depth | None,
        intrinsics: Intrinsics,
        *,
        units_per_metre: float | None = None,
    ) -> Prediction[jax.Array]:
        """The pure function, for `jit`, `vmap` and `grad`. It checks shapes, but not values."""
        frames = as_arguments(color, depth, intrinsics, units_per_metre)
        return cropped(_predict(self.config, params, padded(frames)), frames.size)

    def __call__(
        self, color: Color | None, depth: Depth | None, intrinsics: Intrinsics, *, units_per_metre: float | None = None
    ) -> Prediction:
        """Predicts for one frame, or for a batch along a leading axis, and returns NumPy arrays.

        Args:
            color: RGB, RGBA or grey, as uint8, uint16 or floats from 0 to 1; or None. Any size of the depth's view.
            depth: 0, negative values, NaN, 65535 and masked pixels are holes. So are -inf and +inf, which say that
                the surface is too near or too far to measure. None stands for no depth at all, with one picture.
            intrinsics: K for the output grid, which is the colour's if there is colour; or a `Camera` of any size.
            units_per_metre: Of the depth. By default floats are metres and integers millimetres, if that is plausible.

        Raises:
            InputError: If the arguments cannot describe one frame.
        """
        frames = checked_arguments(color, depth, intrinsics, units_per_metre)
        if frames.depth.ndim == 3 and jax.default_backend() == "cpu":
            return self._frame_by_frame(frames)
        return Prediction._make(map(np.array, self._run(frames)))

    def warm_up(self, color_size: tuple[int, int] | None, depth_size: tuple[int, int] | None = None) -> None:
        """Compiles now, so that no frame of this size has to wait, whatever its types, camera and lens.

        Sizes are (width, height). One that is None is the same as the other.
        """
        color_size, depth_size = color_size or depth_size, depth_size or color_size
        if color_size is None or depth_size is None:
            raise InputError("warm_up needs the size of the colour, of the depth, or both")
        color_size, depth_size = Size(*color_size), Size(*depth_size)
        for size in (color_size, depth_size):
            check_size("the size", size)
        color = np.zeros((*color_size.shape, 3), np.uint8)
        depth = np.ones(depth_size.shape, np.float32)
        pinhole = Camera.from_field_of_view(_ANY_FOV_DEG, *color_size)
        for camera in (pinhole, replace(pinhole, distortion=_ANY_LENS)):
            self(color, depth, camera)

    def maps(self, color: Color | None, depth: Depth, camera: Camera) -> Maps:
        """For a frame that was read from files, whose unit has been settled."""
        return self(color, depth, camera, units_per_metre=1)._asdict()

    def _run(self, frames: Arguments) -> Prediction:
        """Read-only views of the program's results."""
        results = self._programs(self.params, padded(frames))
        return cropped(Prediction._make(map(np.asarray, results)), frames.size)

    def _frame_by_frame(self, frames: Arguments) -> Prediction:
        """On a CPU that is quickest, and needs neither more memory nor another compilation."""
        count = len(frames.depth)
        batched = frames.color, frames.depth, _for_each_frame(frames.camera, count)

        def predict_one(index: int) -> Prediction:
            color, depth, camera = jax.tree.map(lambda field: field[index], batched)
            return self._run(Arguments(color, depth, camera, frames.units_per_metre))

        def store(index: int) -> None:
            for whole, field in zip(results, predict_one(index) if index else first, strict=True):
                whole[index] = field

        first = predict_one(0)
        results = [np.empty((count, *field.shape), field.dtype) for field in first]
        with ThreadPoolExecutor(FRAMES_IN_FLIGHT) as pool:
            list(pool.map(store, range(count)))
        return Prediction._make(results)
