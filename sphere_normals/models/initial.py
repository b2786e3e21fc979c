"""Fresh parameters for any network."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from sphere_normals.geometry.camera import Camera
from sphere_normals.models.config import AnyNetworkConfig, ColorNetworkConfig
from sphere_normals.models.layers import Params
from sphere_normals.models.rgbd import RGBDNetwork
from sphere_normals.models.vgg import color_network


@jax.jit(static_argnames="config")
def initial_params(key: PRNGKeyArray, config: AnyNetworkConfig) -> Params:
    side = config.stride
    blank = jnp.zeros((1, side, side, 3))
    if isinstance(config, ColorNetworkConfig):
        return dict(color_network(config).init(key, blank))
    camera = Camera(jnp.eye(3)[None], side, side)
    return dict(RGBDNetwork(config).init(key, blank, blank[..., 0], camera))
