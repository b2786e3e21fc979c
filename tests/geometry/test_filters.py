import jax
import numpy as np
import pytest

from sphere_normals.geometry.filters import DOWN, RIGHT, spread_in_leaps, spread_in_steps


@pytest.mark.parametrize(("axis", "shape"), [(RIGHT, (3, 100)), (DOWN, (10, 4)), (DOWN, (1, 4))])
def test_the_accelerators_filter_has_the_values_and_gradients_of_the_cpus(axis, shape):
    random = np.random.default_rng(0)
    values, pull = random.normal(size=(2, 2, *shape)).astype(np.float32)
    gate = random.uniform(0.9, 1, shape).astype(np.float32)

    def outcome(spread):
        spread_values, pull_back = jax.vjp(lambda *inputs: spread(*inputs, axis), values, gate)
        return spread_values, *pull_back(pull)

    for leaps, steps in zip(*jax.jit(lambda: (outcome(spread_in_leaps), outcome(spread_in_steps)))(), strict=True):
        np.testing.assert_allclose(leaps, steps, rtol=1e-4, atol=1e-4)
