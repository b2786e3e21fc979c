import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from benchmarks.peers.algorithm1 import algorithm1
from sphere_normals.cgsa import cgsa


def inputs(*grid, doubtful=0.3, seed=0):
    random = np.random.default_rng(seed)
    confidence = np.where(random.random((*grid, 1)) < doubtful, random.random((*grid, 1)), 1)
    return [x.astype(np.float32) for x in (random.normal(size=(*grid, 8)), random.normal(size=(*grid, 5)), confidence)]


def literal(*arrays):
    """In float64, and the tensors that went in."""
    tensors = [torch.tensor(np.asarray(x, float), requires_grad=True) for x in arrays]
    return algorithm1(*(tensor.permute(2, 0, 1) for tensor in tensors)).permute(1, 2, 0), tensors


@pytest.mark.parametrize(("grid", "doubtful"), [((7, 9), 0.3), ((1, 30), 0.5), ((45, 53), 0.3), ((45, 53), 0.95)])
def test_values_and_gradients_are_algorithm_1s(grid, doubtful):
    arrays = inputs(*grid, doubtful=doubtful)
    cotangent = np.random.default_rng(1).normal(size=arrays[1].shape).astype(np.float32)
    expected, (color, depth, confidence) = literal(*arrays)
    expected.backward(torch.tensor(cotangent))
    result, pullback = jax.vjp(cgsa, *arrays)
    gradients, doubted = pullback(cotangent), arrays[2] < 1

    np.testing.assert_allclose(result, expected.detach(), atol=1e-5)
    assert color.grad is None and not gradients[0].any()
    np.testing.assert_allclose(gradients[1], depth.grad, atol=1e-4)
    # At a trusted position the algorithm's query is zero, so its match, and this gradient, are arbitrary.
    np.testing.assert_allclose(gradients[2][doubted], confidence.grad.numpy()[doubted], atol=1e-4)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.float16])
def test_features_with_a_large_mean_match_at_any_precision(dtype):
    color, depth, confidence = inputs(20, 20)
    color = jnp.asarray(color + (1000 if dtype == jnp.float32 else 10), dtype)
    np.testing.assert_allclose(cgsa(color, depth, confidence), literal(color, depth, confidence)[0].detach(), atol=1e-5)


@pytest.mark.parametrize("doubtful", [0, 1])
def test_it_is_the_identity_when_all_or_none_are_trusted(doubtful):
    arrays = inputs(7, 9, doubtful=doubtful)
    np.testing.assert_array_equal(cgsa(*arrays), arrays[1])


def test_the_first_of_equal_matches_wins():
    depth, confidence = np.arange(4.0).reshape(1, 4, 1), np.array([0.0, 1, 1, 0.5]).reshape(1, 4, 1)
    np.testing.assert_array_equal(cgsa(np.ones((1, 4, 2)), depth, confidence).ravel(), [1, 1, 2, 2])


def test_frames_of_any_batch_shape_are_independent():
    color, depth, confidence = inputs(2, 3, 7, 9)
    confidence[0, 0], confidence[1, 1] = 0.5, 1
    together = cgsa(color, depth, confidence)
    for index in np.ndindex(2, 3):
        np.testing.assert_allclose(together[index], cgsa(color[index], depth[index], confidence[index]), atol=1e-6)


def test_memory_is_far_below_the_full_matrix():
    shapes = [jax.ShapeDtypeStruct((120, 160, channels), jnp.float32) for channels in (64, 64, 1)]
    assert cgsa.lower(*shapes).compile().memory_analysis().temp_size_in_bytes < 50e6


def test_mismatched_shapes_are_refused():
    color, depth, confidence = inputs(7, 9)
    with pytest.raises(ValueError, match="expected shapes"):
        cgsa(color, depth, confidence[..., 0])
