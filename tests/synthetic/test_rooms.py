import jax
import numpy as np
import pytest

from sphere_normals.geometry.planes import fit_planes, invert
from sphere_normals.synthetic.labels import CLASSES, LABEL_FROM_PBRS_CLASS, boundaries, is_object
from sphere_normals.synthetic.render import room_key
from sphere_normals.synthetic.rooms.room import random_room
from sphere_normals.training.crops import random_crop
from tests.probe import angle_deg
from tests.rooms import rendered


@jax.jit
def fitted_normals(frame):
    return fit_planes(invert(frame.depth), frame.camera.rays(), 1).normal.stack()


@pytest.fixture(scope="module")
def frames():
    return [rendered(index) for index in range(24)]


def test_rooms_are_as_full_as_nyuv2s(frames):
    objects = [frame.instances[is_object(frame.labels)] for frame in frames]
    assert np.mean([len(np.unique(seen)) for seen in objects]) >= 24
    assert np.mean([seen.size for seen in objects]) >= 0.68 * 320 * 240
    assert len(np.unique([frame.labels for frame in frames])) >= 25


def test_exact_normals_are_those_of_the_exact_depth(frames):
    for frame in frames:
        known = frame.depth > 0
        assert np.median(angle_deg(fitted_normals(frame), frame.normals)[known]) < 2
        assert ((frame.normals * frame.camera.rays().direction.stack()).sum(-1)[known] < 0).all()


def test_an_instance_has_one_class(frames):
    for frame in frames:
        pairs = np.unique(frame.instances.astype(int) * 256 + frame.labels)
        assert len(pairs) == len(np.unique(frame.instances))


def test_a_key_gives_its_room_again(frames):
    np.testing.assert_array_equal(rendered(1).color, frames[1].color)
    assert (frames[0].color != frames[1].color).mean() > 0.9


def test_crops_mirrors_and_turns_keep_normals_and_intrinsics_right(frames):
    crop = jax.jit(lambda seed: random_crop(jax.random.key(seed), frames[2], 160, 160, turns=True))
    for seed in range(40):
        frame = crop(seed)
        assert np.median(angle_deg(fitted_normals(frame), frame.normals)) < 1


def test_halls_are_larger_than_other_rooms_and_furnished():
    build = jax.jit(lambda index, halls: random_room(room_key(1, index), halls=halls))
    homes, halls = ([build(index, share) for index in range(12)] for share in (0.0, 1.0))
    assert np.mean([hall.size[:2] for hall in halls]) > 1.5 * np.mean([home.size[:2] for home in homes])
    assert min(hall.layout.placed.sum() for hall in halls) > 40


def test_table_3_maps_84_classes_into_the_40():
    assert (len(CLASSES), len(LABEL_FROM_PBRS_CLASS)) == (41, 84)
    assert [LABEL_FROM_PBRS_CLASS[name] for name in ("column", "rug", "computer", "pillow")] == [1, 20, 25, 40]


def test_boundaries_are_changes_of_instance():
    np.testing.assert_array_equal(boundaries(np.array([[1, 1, 2], [1, 1, 1]])), [[0, 1, 1], [0, 0, 0]])
