"""How far the twin's outputs, losses and gradients lie from ours."""

from typing import Any

import jax
import numpy as np
import torch

from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.inference.weights import Weights
from sphere_normals.models.rgbd import RGBDNetwork
from sphere_normals.torch_twin.convert import as_flax, to_torch
from sphere_normals.torch_twin.losses import rgbd_losses
from sphere_normals.training.tasks import rgbd_terms


def cross_check(weights: Weights, batch: Example, normal_loss: str = "tempered") -> dict[str, float]:
    """The norm of each difference over the norm of our value, on a batch that lies on the working grid."""
    twin = to_torch(weights)
    config, arrays = (
        twin.config,
        (batch.color, batch.depth, batch.camera.matrix, batch.target_depth, batch.target_normals),
    )
    color, depth, matrix, *targets = (torch.tensor(np.asarray(array, np.float32)) for array in arrays)
    estimate = twin(color / 255, depth, matrix)
    loss = torch.stack(
        list(rgbd_losses(estimate, depth, targets[0], targets[1], config.head, normal_loss).values())
    ).sum()
    names, parameters = zip(*twin.named_parameters(), strict=True)
    gradients = dict(zip(names, torch.autograd.grad(loss, parameters, materialize_grads=True), strict=True))

    def our_loss(params: Any, batch: Any) -> tuple[jax.Array, Any]:
        estimate: Any = RGBDNetwork(config).apply(params, batch.color / 255, invert(batch.depth), batch.camera)
        return sum(rgbd_terms(estimate, batch, config, normal_loss).values(), jax.numpy.zeros(())), estimate

    with jax.default_matmul_precision("highest"):
        (total, ours), our_gradients = jax.jit(jax.value_and_grad(our_loss, has_aux=True))(weights.params, batch)
    pairs = {
        name: (getattr(ours, name), getattr(estimate, name).detach())
        for name in ("normals", "depth", "expected_error", "confidence")
    }
    pairs |= {"loss": (total, loss.detach()), "gradients": (our_gradients, as_flax(gradients, config))}

    def flat(tree: Any) -> np.ndarray:
        return np.concatenate([np.asarray(leaf, float).ravel() for leaf in jax.tree.leaves(tree)])

    return {name: float(np.linalg.norm(flat(a) - flat(b)) / np.linalg.norm(flat(a))) for name, (a, b) in pairs.items()}
