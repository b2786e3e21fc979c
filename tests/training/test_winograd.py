import flax.linen as nn
import jax
import numpy as np
import pytest
from scipy.signal import correlate

from sphere_normals.models.layers import Residual
from sphere_normals.training import winograd


@pytest.mark.parametrize("height", [1, 6, 8, 11])
def test_it_is_the_plain_convolution_whether_or_not_the_rows_fill_whole_tiles(height):
    random = np.random.default_rng(height)
    x, kernel = random.normal(size=(2, height, 5, 3)), random.normal(size=(3, 3, 3, 4))
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    wanted = np.concatenate([correlate(padded, taps[None], "valid") for taps in np.unstack(kernel, axis=-1)], -1)
    np.testing.assert_allclose(jax.jit(winograd.convolve)(x, kernel), wanted, atol=3e-5)


def test_a_block_takes_six_small_convolutions_for_each_of_its_own_and_keeps_its_gradients():
    random = np.random.default_rng(0)
    x = np.float32(random.normal(size=(1, 6, 5, 32)))
    shapes = jax.eval_shape(Residual().init, jax.random.key(0), x)
    params = jax.tree.map(lambda leaf: np.float32(random.normal(0, 0.1, leaf.shape)), shapes)

    def plain(params, x):
        return (Residual().apply(params, x) ** 2).mean()

    def intercepted(params, x):
        with nn.intercept_methods(winograd.in_place_of_convolutions):
            return plain(params, x)

    assert str(jax.make_jaxpr(intercepted)(params, x)).count("conv_general_dilated") == 12
    found, wanted = (jax.jit(jax.value_and_grad(loss, (0, 1)))(params, x) for loss in (intercepted, plain))
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, atol=1e-5), found, wanted)
