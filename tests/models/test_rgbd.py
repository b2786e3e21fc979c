from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from sphere_normals import Camera
from sphere_normals.frames.example import Example
from sphere_normals.models.initial import initial_params
from sphere_normals.models.pipeline import predict
from sphere_normals.models.rgbd import pool_confidence
from sphere_normals.training.presets import PRESETS
from sphere_normals.training.tasks import make_task
from tests.probe import corner

FAST, TINY = PRESETS["fast"][1], PRESETS["smoke"][1].network


@pytest.fixture(scope="module")
def batch():
    color, exact, matrix, normals = corner(64, 48)
    depth = exact * np.random.default_rng(0).normal(1, 0.002, exact.shape).astype(np.float32)
    depth[8:30, 20:44] = 0
    return jax.tree.map(lambda x: x[None], Example(color, depth, Camera(matrix, 64, 48), exact, normals, None, None))


@pytest.fixture(scope="module")
def gradients(predictor):
    differentiate = jax.jit(jax.grad(make_task(FAST), has_aux=True))
    return lambda batch: flatten_dict(differentiate(predictor.params, batch)[0], sep="/")


def test_bfloat16_is_for_the_features_alone(predictor, batch):
    rough = make_task(replace(FAST, precision="bfloat16"))
    kinds = [
        (one.primitive.name, one.outvars[0].aval.dtype.name)
        for one in jax.make_jaxpr(rough)(predictor.params, batch).eqns
    ]
    assert {dtype for name, dtype in kinds if name == "conv_general_dilated"} == {"bfloat16"}
    assert {dtype for name, dtype in kinds if name in ("atan2", "scan", "sin")} == {"float32"}


@pytest.mark.slow
def test_bfloat16_hardly_changes_the_loss(predictor, batch):
    tasks = [make_task(replace(FAST, precision=precision)) for precision in ("bfloat16", "float32")]
    losses = [float(jax.jit(task)(predictor.params, batch)[0]) for task in tasks]
    assert losses[0] == pytest.approx(losses[1], abs=0.01)


def test_the_bundled_network_uses_every_parameter(gradients, batch):
    found = gradients(batch)
    assert [name for name, gradient in found.items() if not gradient.any()] == []
    for part in ("color_encoder", "confidence", "repair2", "repair3", "fusion0", "direct", "depth_head"):
        assert any(part in name for name in found)


@pytest.mark.parametrize("fault", ["no target", "NaN under the mask", "no depth"])
def test_gradients_stay_finite(gradients, batch, fault):
    faulty = {
        "no target": batch._replace(target_depth=0 * batch.target_depth, target_normals=0 * batch.target_normals),
        "NaN under the mask": batch._replace(
            target_depth=np.where(batch.depth > 0, batch.target_depth, np.nan),
            target_normals=np.where(batch.depth[..., None] > 0, batch.target_normals, np.nan),
        ),
        "no depth": batch._replace(depth=0 * batch.depth),
    }
    assert all(np.isfinite(gradient).all() for gradient in gradients(faulty[fault]).values())


@pytest.mark.parametrize(("switch", "layer"), [("cgsa", "repair"), ("confidence", "confidence"), ("fusion", "fusion")])
def test_a_switch_removes_its_part(switch, layer):
    def names(config):
        return set(flatten_dict(jax.eval_shape(lambda: initial_params(jax.random.key(0), config)), sep="/"))

    removed = names(TINY) - names(replace(TINY, **{switch: False}))
    assert removed and all(layer in name for name in removed)


@pytest.mark.slow
@pytest.mark.parametrize("head", ["fixed-angles", "vector"])
def test_the_other_heads_give_unit_normals(batch, head):
    config = replace(TINY, head=head)
    shapes = jax.eval_shape(lambda: initial_params(jax.random.key(0), config))
    params = jax.tree.map(lambda leaf: np.random.default_rng(0).normal(0, 0.2, leaf.shape), shapes)
    normals = jax.jit(predict, static_argnums=1)(params, config, batch.color, batch.depth, batch.camera).normals
    np.testing.assert_allclose(np.linalg.norm(normals, axis=-1), 1, atol=1e-4)


def test_a_few_doubtful_pixels_leave_a_cell_trusted():
    confidence = jnp.ones((1, 8, 16)).at[0, 0, :3].set(0).at[0, :, 8:14].set(0)
    np.testing.assert_array_equal(pool_confidence(confidence, 8), [[[1, 0.3125]]])
