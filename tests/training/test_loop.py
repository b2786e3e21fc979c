"""Training on rendered rooms."""

import shutil
import tarfile
import time
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.training.loop import _steps
from sphere_normals.training.optimizers import learning_rate
from sphere_normals.training.presets import PRESETS
from sphere_normals.training.stream import Batch, room_streams
from tests.probe import angle_deg, corner
from tests.training.launch import ROOT, log, parameters, train

SMOKE = PRESETS["smoke"][1]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "unbroken"
    train(run, "--steps", 60)
    return run


def test_training_lowers_the_loss_and_writes_weights_that_predict(unbroken):
    first, *_, last = log(unbroken)
    assert last["loss"] < 0.9 * first["loss"] and last["validation/error_deg"] < first["validation/error_deg"]
    interval_seconds = SMOKE.save_every * SMOKE.batch_size / last["examples_per_second"]
    assert last["input_wait_seconds"] < interval_seconds
    events = b"".join(path.read_bytes() for path in (unbroken / "tensorboard").iterdir())
    assert events.count(b"validation/error_deg") == events.count(b"\x89PNG") == 6
    predictor, probe = sn.Predictor.load(unbroken), corner()
    assert predictor.weights.examples == 60 * SMOKE.batch_size
    assert angle_deg(predictor(probe.color, probe.depth, probe.matrix).normals, probe.normals).mean() < 20


def test_devices_that_idle_while_a_batch_is_made_count_as_waiting():
    def slow_batches():
        while True:
            time.sleep(0.05)
            yield Batch([], [])

    figures = jax.block_until_ready(jax.device_put({"loss": 1.0, "gradient_norm": 1.0}))
    instant = SimpleNamespace(step=lambda state, parts: (state, figures))
    first, last = _steps(instant, None, slow_batches(), 2)
    assert last.waited_seconds < 0.05 <= first.waited_seconds  # No batch follows the last step.


def test_a_run_on_rooms_resumes_to_the_parameters_of_an_unbroken_one(unbroken):
    run = shutil.copytree(unbroken, unbroken.with_name("resumed"))
    shutil.rmtree(run / "checkpoints" / "60")
    (run / "weights.safetensors").unlink()
    assert "resuming from step 50" in train(run, "--steps", 60)
    np.testing.assert_array_equal(parameters(run), parameters(unbroken))


def test_a_run_and_weights_that_version_0_1_stored_open_and_go_on(unbroken):
    with tarfile.open(ROOT / "tests" / "stored" / "run-format-1.tar.gz") as archive:
        archive.extractall(run := unbroken.with_name("stored"), filter="data")
    color, depth, matrix, _ = corner()
    depth[40:100, 20:90] = 0
    as_released = [[1.93635, 2.64326, 2.90503], [1.79395, 2.16999, 2.77551], [1.78902, 1.90519, 2.38638]]
    np.testing.assert_allclose(
        sn.Predictor.load(run)(color, depth, matrix).depth[50:100:20, 30:90:25], as_released, 1e-4
    )

    before = parameters(run)
    assert "resuming from step 10" in train(run, "--steps", 11)
    assert 0 < np.abs(parameters(run) - before).max() < 0.02 and [row["step"] for row in log(run)] == [10, 11]


def test_the_rate_rises_holds_and_falls():
    rate = learning_rate(replace(SMOKE, steps=100, warmup_steps=10, decay_steps=20, learning_rate=1))
    np.testing.assert_allclose([rate(step) for step in (0, 9, 80, 90, 99)], [0.1, 1, 1, 0.5, 0.05])
    short = learning_rate(replace(SMOKE, steps=100, warmup_steps=10, decay_steps=6000, learning_rate=1))
    assert short(10) == pytest.approx(0.9)
    np.testing.assert_allclose(
        [learning_rate(PRESETS["hed"][1])(step) for step in (0, 9999, 10_000)], [2e-7, 2e-7, 2e-8], 1e-6
    )


@pytest.mark.slow
def test_on_an_accelerator_every_example_is_a_new_room(monkeypatch, tmp_path):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")  # Takes that path, on this CPU.
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:1]), ("data",))
    (batch,) = next(room_streams(replace(SMOKE, batch_size=3), mesh, tmp_path, earlier=0, step=0).training).parts
    assert batch.depth.shape == (3, 32, 32) and not any(tmp_path.iterdir())
    assert len(np.unique(batch.camera.matrix[:, 0, 0])) == 3
    assert np.median(np.abs(batch.depth - batch.target_depth)[batch.depth > 0]) < 0.1
