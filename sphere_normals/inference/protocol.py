"""What the jobs need of a predictor, whichever network it holds."""

from typing import Protocol

import numpy as np
from jaxtyping import Float, UInt8

from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.camera import Camera
from sphere_normals.inference.weights import Weights
from sphere_normals.io.digests import digest_of
from sphere_normals.models.layers import Params


class AnyPredictor(Protocol):
    @property
    def weights(self) -> Weights: ...

    @property
    def params(self) -> Params:
        """All that the network is given: those of `weights`, and any backbone's."""

    @property
    def task(self) -> str:
        """rgbd; or for a colour-only network normals, segmentation or boundaries."""

    @property
    def needs_depth(self) -> bool:
        """If not, a lone image is a picture, and a folder of pictures is a capture."""

    def maps(self, color: UInt8[np.ndarray, "H W 3"] | None, depth: Float[np.ndarray, "h w"], camera: Camera) -> Maps:
        """All that the network says of one frame."""


def weights_digest(predictor: AnyPredictor) -> str:
    """The same for the same network and parameters, whatever their file is called."""
    return digest_of((repr(predictor.weights.config), predictor.params))
