import jax
import jax.numpy as jnp
import mitsuba as mi
import numpy as np
import pytest

from benchmarks.path_tracer import relative_error
from benchmarks.peers.mitsuba_room import portable, to_mitsuba
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.render import path_trace, room_key, stage

WIDTH, HEIGHT = 48, 36


@pytest.fixture(scope="module")
def room():
    staged = jax.jit(stage, static_argnames="config")(room_key(0, 4), RenderConfig(width=WIDTH, height=HEIGHT))
    return portable(*staged, WIDTH, HEIGHT)


@jax.jit(static_argnames=("samples", "bounces"))
def radiance(scene, view, samples, bounces):
    emitted, reflected, _ = path_trace(jax.random.key(0), scene, view, samples, bounces)
    return (emitted + reflected).stack()


def blocks(image):
    return np.asarray(image).reshape(6, HEIGHT // 6, 8, WIDTH // 8, 3).mean((1, 3))


def test_a_furnace_is_evenly_bright(room):
    """Where every surface emits 1 - albedo and the sky is 1, radiance is 1 everywhere, whatever the shapes."""
    scene, view = room
    zero, albedo = jnp.zeros_like(scene.materials.gloss), scene.materials.color * 0.8
    materials = scene.materials._replace(color=albedo, accent=albedo, emission=-albedo + 1.0, gloss=zero)
    image = radiance(scene._replace(materials=materials, sky=Vec3.of((1, 1, 1))), view, 32, 20)
    assert image.mean() == pytest.approx(1, abs=0.005)
    np.testing.assert_allclose(blocks(image), 1, atol=0.04)


def test_a_furnished_room_agrees_with_mitsuba(room):
    ours = blocks(radiance(*room, 768, 4))
    theirs = blocks(mi.render(to_mitsuba(*room, bounces=4), spp=2048))
    assert relative_error(ours, theirs) < 0.03
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.015)
