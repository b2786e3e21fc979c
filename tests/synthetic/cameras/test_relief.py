"""Waves on a slanted plane."""

import jax
import numpy as np
import pytest

from sphere_normals.geometry.camera import Camera
from sphere_normals.synthetic.cameras.relief import emboss
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering
from tests.probe import angle_deg

CAMERA = Camera.from_field_of_view(60, 96, 64)
RAYS = np.asarray(CAMERA.rays().direction.stack())
NORMALS = np.broadcast_to(np.float32([0.36, -0.48, -0.8]), RAYS.shape)
PLANE = Rendering(None, -2 / (RAYS * NORMALS).sum(-1), NORMALS, None, np.ones((64, 96), np.uint8), None, None, CAMERA)


@jax.jit
def embossed(seed, share):
    return emboss(Luck(jax.random.key(seed)), PLANE, share, 1.0)


@pytest.mark.parametrize("seed", range(4))
def test_the_normals_are_those_of_the_waved_depth(seed):
    waved = jax.device_get(embossed(seed, 1.0))
    points = RAYS * waved.depth[..., None]
    across = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    assert angle_deg(waved.normals, across)[1:-1, 1:-1].max() < 0.3
    assert angle_deg(waved.normals, NORMALS).mean() > 1


def test_other_things_stay_as_they_are():
    same = embossed(0, 0.0)
    assert (same.depth == PLANE.depth).all() and (same.normals == NORMALS).all()
