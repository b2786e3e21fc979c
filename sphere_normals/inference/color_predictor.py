"""The colour-only networks on a picture of any size."""

import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from sphere_normals.errors import InputError
from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.pooling import pad_to_multiple
from sphere_normals.geometry.sizes import Size, resized_to_about
from sphere_normals.geometry.vector import Vec3
from sphere_normals.inference.arguments import as_color, checked_color
from sphere_normals.inference.programs import Programs
from sphere_normals.inference.weights import Weights, load_weights
from sphere_normals.io.units import color_as_bytes
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.models.layers import Params
from sphere_normals.models.vgg import color_network


def _best_class(logits: Float[Array, "h w 40"], height: int, width: int) -> Array:
    """Class by class, since all 40 at a photograph's size would take gigabytes."""

    def challenge(best: tuple[Array, Array], rival: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (best_score, best_label), (logit, label) = best, rival
        score = jax.image.resize(logit, (height, width), "linear")
        return (jnp.maximum(score, best_score), jnp.where(score > best_score, label, best_label)), None

    nobody = jnp.full((height, width), -jnp.inf), jnp.zeros((height, width), jnp.uint8)
    classes = jnp.arange(1, logits.shape[-1] + 1, dtype=jnp.uint8)
    (_, labels), _ = jax.lax.scan(challenge, nobody, (jnp.moveaxis(logits, -1, 0), classes))
    return labels


class ColorPredictor:
    """By its `task`, gives unit normals (H, W, 3), NYUv2's classes (H, W), or the chance of a boundary (H, W)."""

    needs_depth = False

    def __init__(self, weights: Weights) -> None:
        if not isinstance(weights.config, ColorNetworkConfig):
            raise InputError(f"{weights.name}: weights of the RGB-D network; open them with Predictor.load")
        self.weights = weights
        self.config = weights.config
        self.task = self.config.task
        self._programs: Programs = Programs(lambda *arguments: (ColorPredictor.apply(self, *arguments),), self.config)
        self.params = jax.device_put(weights.params)

    def __getstate__(self) -> Weights:
        """Compiled programs stay behind."""
        return self.weights

    def __setstate__(self, weights: Weights) -> None:
        ColorPredictor.__init__(self, weights)
        self._programs = self._programs.shared_by_copies()

    @staticmethod
    def load(path: str | os.PathLike[str]) -> ColorPredictor:
        return ColorPredictor(load_weights(Path(path)))

    def apply(self, params: Params, color: Shaped[Array | np.ndarray, "H W 3"]) -> Array:
        """The pure function."""
        height, width, _ = color.shape
        rows, columns = resized_to_about(Size(width, height), self.config.working_pixels).shape
        small = jax.image.resize(color_as_bytes(jnp.asarray(color)) / 255, (rows, columns, 3), "linear")
        padded = Vec3.of(small).map(lambda channel: pad_to_multiple(channel, self.config.stride, "edge")).stack()
        batch = color_network(self.config).apply(params, padded[None])
        output = jax.tree.map(lambda image: image[0, :rows, :columns], batch)
        if self.task == "segmentation":
            return _best_class(output, height, width)
        if self.task == "normals":
            return output.map(lambda part: jax.image.resize(part, (height, width), "linear")).unit().stack()
        return jax.nn.sigmoid(jax.image.resize(output[..., -1], (height, width), "linear"))

    def __call__(self, color: Shaped[Array | np.ndarray, "H W *channels"]) -> np.ndarray:
        """For RGB, RGBA or grey, as uint8, uint16 or floats from 0 to 1."""
        return np.array(self._programs(self.params, checked_color(as_color(color)))[0])

    def maps(self, color: Shaped[np.ndarray, "H W 3"] | None, depth: object, camera: object) -> Maps:
        if color is None:
            raise InputError(f"{self.weights.name}: these weights take a colour picture, not a depth map")
        return {self.task: self(color)}
