import jax
import numpy as np
import pytest
import torch

from benchmarks.peers.algorithm1 import batched_algorithm1
from sphere_normals import Camera
from sphere_normals.frames.example import Example
from sphere_normals.torch_twin import from_torch, to_torch
from sphere_normals.torch_twin.check import cross_check
from tests.networks import random_weights
from tests.probe import corner


@pytest.fixture(scope="module")
def batch():
    random, (color, exact, matrix, normals) = np.random.default_rng(0), corner(64, 48)
    depth = (exact * random.normal(1, 0.004, (2, 48, 64))).astype(np.float32)
    depth[0, 8:30, 20:44] = depth[1, 30:, :20] = 0
    color = (color + random.integers(0, 30, (2, 48, 64, 3))).astype(np.uint8)
    known = random.random((2, 48, 64)) < 0.9
    camera = Camera(np.stack([matrix, matrix + np.float32([[3, 0.5, 1], [0, 2, -1], [0, 0, 0]])]), 64, 48)
    return Example(color, depth, camera, exact * known, normals * known[..., None], None, None)


def test_the_bundled_network_agrees_in_outputs_loss_and_gradients(predictor, batch):
    differences = cross_check(predictor.weights, batch)
    assert max(differences.values()) < 1e-4, differences


@pytest.mark.parametrize(
    "changes",
    [{"head": "fixed-angles"}, {"head": "vector", "cgsa": False, "confidence": False, "fusion": False}],
    ids=lambda changes: changes["head"],
)
def test_the_papers_forms_agree(batch, changes):
    differences = cross_check(random_weights("smoke", 0.5, refine=False, **changes), batch, "paper")
    assert max(differences.values()) < 1e-4, differences


def test_weights_come_back_from_the_twin(predictor):
    assert jax.tree.all(jax.tree.map(np.array_equal, from_torch(to_torch(predictor.weights)).params, predictor.params))


def test_the_literal_algorithm_1_changes_nothing(predictor, batch):
    inputs = torch.tensor(batch.color) / 255, torch.tensor(batch.depth), torch.tensor(batch.camera.matrix)
    quick, literal = to_torch(predictor.weights)(*inputs), to_torch(predictor.weights, batched_algorithm1)(*inputs)
    torch.testing.assert_close(quick.normals, literal.normals, atol=1e-4, rtol=0)
