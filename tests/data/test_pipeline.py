import itertools
from dataclasses import replace

import jax
import numpy as np
import pytest

from sphere_normals import Camera
from sphere_normals.data import records
from sphere_normals.data.labelled import LabelledFrame, absent
from sphere_normals.data.pipeline import Cut, batches, cut_example
from sphere_normals.data.sources import open_frames
from sphere_normals.frames.example import Example
from sphere_normals.geometry.fitting import back_project
from sphere_normals.training.crops import shrink
from tests.layouts import K, frame_folder
from tests.probe import angle_deg, corner

LENS = Camera(K, 160, 120, np.float32([-0.2, 0.05, 0.02, -0.03]))
BENT = corner(rays=np.asarray(LENS.rays().direction.stack()))
FRAME = LabelledFrame(
    "a",
    Example(BENT.color, BENT.depth, LENS, BENT.depth, BENT.normals, absent(dtype=np.uint8), absent(dtype=np.uint8)),
    "",
)


def mismatch_deg(example):
    points = np.asarray(back_project(example.depth, example.camera), float)
    own = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    return np.percentile(angle_deg(own, example.target_normals)[np.asarray(example.depth) > 0], 80)


@pytest.mark.parametrize("size", [(96, 96), (128, 192)])
def test_crops_mirrors_and_padding_keep_the_camera_and_the_normals_right(size):
    examples = [cut_example(FRAME, Cut(160 * 120, *size), np.random.default_rng(seed)) for seed in range(8)]
    assert {float(example.target_normals[..., 0].sum() > 0) for example in examples} == {0, 1}
    for example in examples:
        assert example.color.shape == (*size, 3) and mismatch_deg(example) < 0.05
    assert mismatch_deg(examples[0]._replace(camera=replace(examples[0].camera, distortion=None))) > 0.5


def test_pooling_on_the_device_keeps_them_right_too():
    small = jax.jit(shrink, static_argnums=1)(cut_example(FRAME, Cut(160 * 120, 120, 160), None), 2)
    assert small.depth.shape == small.labels.shape == (60, 80) and mismatch_deg(small) < 0.1


def test_processes_share_the_examples_of_one_and_a_restart_changes_nothing(tmp_path):
    frames, cut = open_frames(frame_folder(tmp_path, "abcdef", labelled=True)), Cut(160 * 120, 32, 32)
    alone = list(itertools.islice(batches(frames, cut, 4, seed=0), 3))
    assert sorted(name for names, _ in alone for name in names) == sorted("abcdef" * 2)
    shares = [next(batches(frames, cut, 4, seed=0, first_step=2, process=(index, 2)))[1] for index in (0, 1)]
    assert jax.tree.all(jax.tree.map(lambda a, b, c: np.array_equal(np.concatenate([a, b]), c), *shares, alone[2][1]))


@pytest.mark.parametrize(("units", "scale"), [(1000, 1), (4000, 1), (5000, 1), (1000, 20), (np.pi * 1e6, 40)])
def test_a_record_keeps_the_raw_depth(units, scale):
    depth = (np.round(BENT.depth * scale * units) / units).astype(np.float32)
    record = records.encode(FRAME._replace(example=FRAME.example._replace(depth=depth)))
    example = records.decode(record | {"id": b"a", "target_source": b""}).example
    np.testing.assert_allclose(example.depth, depth, rtol=1e-6 if scale < 40 else 3e-5)
    np.testing.assert_allclose(example.camera.distortion[:4], LENS.distortion)
