import jax.numpy as jnp
import mitsuba
import numpy as np
import pytest

from benchmarks.path_tracer import BOUNCES, blocks, furnished_room, radiance
from benchmarks.peers.mitsuba_room import to_mitsuba
from sphere_normals.geometry.vector import Vec3


def test_a_furnace_is_evenly_bright():
    """Where every surface emits 1 - albedo and the sky is 1, radiance is 1 everywhere, whatever the shapes."""
    scene, view = furnished_room(4, 48, 36)
    zero, albedo = jnp.zeros_like(scene.materials.gloss), scene.materials.color * 0.8
    materials = scene.materials._replace(color=albedo, accent=albedo, emission=-albedo + 1.0, gloss=zero)
    image = radiance(scene._replace(materials=materials, sky=Vec3.of((1, 1, 1))), view, 32, 20)
    assert image.mean() == pytest.approx(1, abs=0.005)
    np.testing.assert_allclose(blocks(image), 1, atol=0.04)


@pytest.mark.parametrize(
    ("number", "block_noise"),
    [(0, 0.04), pytest.param(2, 0.08, marks=pytest.mark.slow), pytest.param(4, 0.045, marks=pytest.mark.slow)],
)
def test_a_furnished_room_agrees_with_mitsuba(number, block_noise):
    """The benchmark's rooms. The blocks of room 2 are noisy in both renderers, but its whole picture's mean is not."""
    room = furnished_room(number, 48, 36)
    ours = blocks(radiance(*room, 256))
    theirs = blocks(np.array(mitsuba.render(to_mitsuba(*room, BOUNCES), spp=512)))
    assert np.mean(ours / theirs) == pytest.approx(1, abs=0.025)
    assert np.mean(np.abs(ours / theirs - 1)) < block_noise
