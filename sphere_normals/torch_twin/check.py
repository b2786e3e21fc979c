"""How far the twin's outputs, losses and gradients lie from ours."""

from typing import Any, cast

import jax
import numpy as np
import torch

from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.inference.backbone import frozen_variables
from sphere_normals.inference.weights import Weights
from sphere_normals.models.config import NetworkConfig
from sphere_normals.models.layers import Params
from sphere_normals.models.rgbd import Estimate, RGBDNetwork
from sphere_normals.torch_twin import network
from sphere_normals.torch_twin.backbone import BackboneFolder
from sphere_normals.torch_twin.convert import as_flax, to_torch
from sphere_normals.torch_twin.losses import rgbd_losses
from sphere_normals.training.config import NormalLoss
from sphere_normals.training.tasks import rgbd_terms

type Results = dict[str, Any]  # Trees of arrays, by name.


def _outputs(estimate: Estimate | network.Estimate, config: NetworkConfig) -> Results:
    """Those that such a network has."""
    names = ["normals", "depth", "expected_error_rad", "confidence"]
    if config.depth_error:
        names.append("relative_depth_error")
    if config.has_backbone:
        names.append("color_normals")
    return {name: getattr(estimate, name) for name in names}


def _in_torch(twin: network.RGBDNetwork, batch: Example, normal_loss: NormalLoss) -> Results:
    arrays = batch.color, batch.depth, batch.camera.matrix, batch.target_depth, batch.target_normals
    color, depth, matrix, target_depth, target_normals = (torch.tensor(np.asarray(x, np.float32)) for x in arrays)
    estimate = twin(color / 255, depth, matrix)
    terms = rgbd_losses(estimate, depth, target_depth, target_normals, twin.config.head, normal_loss)
    loss = torch.stack(list(terms.values())).sum()
    names, parameters = zip(*twin.named_parameters(), strict=True)
    gradients = dict(zip(names, torch.autograd.grad(loss, parameters, materialize_grads=True), strict=True))
    results = _outputs(estimate, twin.config) | {"loss_terms": terms, "loss": loss}
    detached = {name: jax.tree.map(torch.detach, result) for name, result in results.items()}
    return detached | {"gradients": as_flax(gradients, twin.config)}


def _in_jax(params: Params, frozen: Params, config: NetworkConfig, batch: Example, normal_loss: NormalLoss) -> Results:
    def loss_of(params: Params, frozen: Params, batch: Example[jax.Array]) -> tuple[jax.Array, Results]:
        inputs = batch.color / 255, invert(batch.depth), batch.camera
        estimate = cast(Estimate, RGBDNetwork(config).apply(params | frozen, *inputs))
        terms = rgbd_terms(estimate, batch, config, normal_loss)
        return sum(terms.values(), jax.numpy.zeros(())), _outputs(estimate, config) | {"loss_terms": terms}

    with jax.default_matmul_precision("highest"):
        (loss, results), gradients = jax.jit(jax.value_and_grad(loss_of, has_aux=True))(params, frozen, batch)
    return results | {"loss": loss, "gradients": gradients}


def _difference(ours: object, theirs: object) -> float:
    def flat(tree: object) -> np.ndarray:
        return np.concatenate([np.asarray(leaf, float).ravel() for leaf in jax.tree.leaves(tree)])

    return float(np.linalg.norm(flat(ours) - flat(theirs)) / np.linalg.norm(flat(ours)))


def cross_check(
    weights: Weights, batch: Example, normal_loss: NormalLoss = "tempered", backbone: BackboneFolder = None
) -> dict[str, float]:
    """The norm of each difference over the norm of our value, on a batch that lies on the working grid."""
    twin = to_torch(weights, backbone=backbone)
    theirs = _in_torch(twin, batch, normal_loss)
    ours = _in_jax(weights.params, frozen_variables(twin.config, backbone), twin.config, batch, normal_loss)
    return {name: _difference(ours[name], theirs[name]) for name in theirs}
