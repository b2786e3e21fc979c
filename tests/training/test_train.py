import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.training.config import PRESETS
from sphere_normals.training.run_folder import RunFolder
from sphere_normals.training.step import learning_rate
from sphere_normals.training.stream import make_stream
from sphere_normals.weights import load_weights
from tests.probe import angle_deg, corner

SMOKE = PRESETS["smoke"][1]


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")

    def run(name, *options, devices=2):
        command = [sys.executable, Path(__file__).parents[2] / "train.py", "smoke", "--run-dir", name]
        command += ["--cache-dir", "rooms", *map(str, options)]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True), root / name

    return run


@pytest.fixture(scope="module")
def unbroken(train):
    done, folder = train("unbroken", "--steps", 60)
    assert done.returncode == 0, done.stderr
    return folder


def log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def test_training_lowers_the_loss_and_writes_weights_that_predict(unbroken):
    assert log(unbroken)[-1]["loss"] < 0.9 * log(unbroken)[0]["loss"]
    predictor, probe = sn.Predictor.load(unbroken / "weights.safetensors"), corner()
    assert predictor.weights.examples == 60 * SMOKE.batch_size
    assert angle_deg(predictor(*probe[:3]).normals, probe.normals).mean() < 20


def test_a_resumed_run_equals_an_unbroken_one(train, unbroken):
    train("broken", "--steps", 25)
    done, broken = train("broken", "--steps", 60)
    assert "resuming from step 25" in done.stdout
    first, second = (load_weights(folder / "weights.safetensors").params for folder in (unbroken, broken))
    assert jax.tree.all(jax.tree.map(np.array_equal, first, second))


def test_one_device_takes_the_steps_of_two(train, unbroken):
    train("moved", "--steps", 10)
    done, moved = train("moved", "--steps", 20, devices=1)
    assert done.returncode == 0, done.stderr
    assert log(moved)[1]["loss"] == pytest.approx(log(unbroken)[1]["loss"], rel=2e-3)


def test_a_new_leg_carries_the_example_count_on(train, unbroken):
    _, leg = train("leg", "--steps", 10, "--start-from", unbroken / "weights.safetensors")
    assert [one.examples for one in load_weights(leg / "weights.safetensors").legs] == [480, 80]
    assert log(leg)[0]["loss"] < log(unbroken)[0]["loss"]


def test_a_step_that_is_not_finite_stops_the_run_before_it_is_saved(train):
    done, folder = train("wild", "--learning-rate", 1e9)
    assert done.returncode == 1 and "is not finite" in done.stderr and "Traceback" not in done.stderr
    assert not (folder / "weights.safetensors").exists()


def test_another_run_or_a_foreign_folder_is_refused(unbroken, tmp_path):
    with pytest.raises(sn.InputError, match="another network"):
        RunFolder(unbroken, replace(SMOKE, network=replace(SMOKE.network, cgsa=False)), ())
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(sn.InputError, match="not a run folder"):
        RunFolder(tmp_path, SMOKE, ())


def test_the_rate_rises_holds_and_falls():
    rate = learning_rate(replace(SMOKE, steps=100, warmup_steps=10, decay_steps=20, learning_rate=1))
    np.testing.assert_allclose([rate(step) for step in (0, 9, 80, 90, 99)], [0.1, 1, 1, 0.5, 0.05])
    short = learning_rate(replace(SMOKE, steps=100, warmup_steps=10, decay_steps=6000, learning_rate=1))
    assert short(10) == pytest.approx(0.9)


def test_on_an_accelerator_every_example_is_a_new_room(monkeypatch, tmp_path):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")  # Takes that path, on this CPU.
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:1]), ("data",))
    (batch,) = make_stream(replace(SMOKE, batch_size=3), mesh, tmp_path)(0)
    assert batch.depth.shape == (3, 32, 32) and not any(tmp_path.iterdir())
    assert len(np.unique(batch.camera.matrix[:, 0, 0])) == 3
    assert np.median(np.abs(batch.depth - batch.target_depth)[batch.depth > 0]) < 0.1
