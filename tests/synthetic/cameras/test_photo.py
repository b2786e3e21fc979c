import jax
import numpy as np

from sphere_normals.synthetic.cameras.photo import develop

KEYS = jax.random.split(jax.random.key(0), 32)
develop_each = jax.jit(jax.vmap(develop, (0, None)))


def two_tones(left, right):
    return np.broadcast_to(np.repeat(np.uint8([left, right]), 16, 0), (24, 32, 3))


def test_developing_keeps_the_exposure_and_leaves_an_edge_where_it_is():
    picture = two_tones((30, 30, 30), (170, 170, 170))
    grey = np.asarray(develop_each(KEYS, picture)).mean((1, 3))
    np.testing.assert_allclose(grey.mean(1), picture.mean(), atol=3)
    assert (np.diff(grey).argmax(1) == 15).all()


def test_developing_ranges_from_next_to_nothing_to_deep_blacks_halos_and_pale_tints():
    pictures = np.asarray(develop_each(KEYS, two_tones((30, 30, 30), (200, 170, 140)))).mean(1)
    black, halo = pictures[:, :8].mean((1, 2)), pictures[:, 16].mean(1) - pictures[:, 24:].mean((1, 2))
    tint = (pictures[:, 24:, 0] - pictures[:, 24:, 2]).mean(1)
    assert black.min() < 20 and 28 < black.max() < 32
    assert halo.min() < 2 and halo.max() > 20
    assert tint.min() < 35 and tint.max() > 55
