import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.path_tracer import blocks, disagreement, furnished_room, radiance
from sphere_normals.geometry.vector import Vec3


def test_a_furnace_is_evenly_bright():
    """Where every surface emits 1 - albedo and the sky is 1, radiance is 1 everywhere, whatever the shapes."""
    scene, view = furnished_room(4, 48, 36)
    zero, albedo = jnp.zeros_like(scene.materials.gloss), scene.materials.color * 0.8
    materials = scene.materials._replace(color=albedo, accent=albedo, emission=-albedo + 1.0, gloss=zero)
    image = radiance(scene._replace(materials=materials, sky=Vec3.of((1, 1, 1))), view, 32, 20)
    assert image.mean() == pytest.approx(1, abs=0.005)
    np.testing.assert_allclose(blocks(image), 1, atol=0.04)


def test_a_furnished_room_agrees_with_mitsuba():
    assert disagreement(4, samples=1024) < 0.03
