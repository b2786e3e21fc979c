"""Training on stored frames: on many devices, on two hosts, in a bucket, and with the papers' presets."""

import socket
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from etils import epath

from data_prep.command import main as data_prep
from sphere_normals.inference.weights import load_weights, save_weights
from sphere_normals.training import loop
from sphere_normals.training.presets import PRESETS
from tests.bucket import stand_in
from tests.layouts import DEPTH, depth_in, frame_folder, put
from tests.networks import random_weights
from tests.training.launch import PLAIN_NETWORK, log, parameters, start, train

# Plain SGD shows any error in the gradient's scale, which Muon would hide.
OPTIONS = ("--data", "data", "--optimizer", "sgd", "--learning-rate", 0.01, "--save-every", 2)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("scale")
    frame_folder(root / "data", "abc", labelled=True)
    for seed, stem in enumerate("abc"):
        random = np.random.default_rng(seed)
        put(
            root / "data" / "depth" / f"{stem}.png",
            depth_in(1000, random.normal(DEPTH, 0.01) * (random.random(DEPTH.shape) > 0.2)),
        )
    save_weights(root / "smoke.safetensors", random_weights("smoke", 0.3))
    save_weights(root / "unet-small.safetensors", random_weights("unet-small", **PLAIN_NETWORK))
    return root


def options(preset, steps):
    return *OPTIONS, "--start-from", f"{preset}.safetensors", "--steps", steps


def assert_same_run(run, alone, preset):
    first = parameters(run.with_name(f"{preset}.safetensors"))
    assert [row["loss"] for row in log(run)] == pytest.approx([row["loss"] for row in log(alone)], rel=1e-4)
    assert np.linalg.norm(parameters(run) - parameters(alone)) < 1e-3 * np.linalg.norm(parameters(alone) - first)


@pytest.mark.slow
def test_eight_devices_give_one_devices_loss_and_update(root):
    train(root / "one", *options("smoke", 4), devices=1)
    train(root / "eight", *options("smoke", 4), devices=8)
    assert_same_run(root / "eight", root / "one", "smoke")


@pytest.mark.slow
def test_two_processes_train_save_and_resume_and_one_device_goes_on_from_their_four(root):
    preset = "unet-small"
    for steps in (2, 4):
        with socket.create_server(("127.0.0.1", 0)) as free:
            hosts = "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", 2
        words = *options(preset, steps), "--decay-steps", 0, *hosts
        both = [start(root / "hosts", *words, "--process-id", index, preset=preset) for index in (0, 1)]
        printed = [process.communicate(timeout=300)[0] for process in both]
        assert [process.returncode for process in both] == [0, 0], printed
    assert "resuming from step 2" in printed[0]

    words = *options(preset, 6), "--decay-steps", 0
    assert "resuming from step 4" in train(root / "hosts", *words, preset=preset, devices=1)
    train(root / "alone", *words, preset=preset, devices=1)
    assert_same_run(root / "hosts", root / "alone", preset)


def test_data_and_runs_may_lie_in_a_bucket(root, tmp_path, monkeypatch, capsys):
    bucket = stand_in(monkeypatch, tmp_path)
    assert data_prep(["folder", str(root / "data"), "--validation", "1", "--out", "gs://stand-in/data"]) == 0
    config = replace(
        PRESETS["hed-small"][1],
        data=Path("gs://stand-in/data"),
        crop=32,
        batch_size=1,
        save_every=1,
        validation_examples=1,
    )
    for host, steps in enumerate((3, 4)):
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _, host=host: tmp_path / str(host))
        bucket.pipe("stand-in/run/checkpoints/9/half", b"sent") if host else None
        assert (
            loop.train(replace(config, steps=steps), Path("gs://stand-in/run")).weights
            == "gs://stand-in/run/weights.safetensors"
        )
    assert (
        "resuming from step 3" in capsys.readouterr().out
        and "validation/loss" in log(epath.Path("gs://stand-in/run"))[3]
    )
    assert sorted(path.name for path in epath.Path("gs://stand-in/run/checkpoints").iterdir()) == ["3", "4"]
    assert load_weights(Path("gs://stand-in/run/weights.safetensors")).examples == 4


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        pytest.param("paper", {}, marks=pytest.mark.slow),
        pytest.param("smoke", {"precision": "bfloat16"}, marks=pytest.mark.slow),
        ("unet", {}),
        ("segmentation", {"network": replace(PRESETS["segmentation"][1].network, head_width=256)}),
        ("hed", {"learning_rate": 2e-5, "network": replace(PRESETS["hed"][1].network, working_pixels=80 * 60)}),
    ],
)
def test_a_preset_takes_a_real_step(root, tmp_path, preset, changes):
    """On one small crop, and with the segmentation's head cut down, to spare time."""
    save_weights(
        tmp_path / "first",
        first := random_weights(preset, 0.7, **vars(changes.get("network", PRESETS[preset][1].network))),
    )
    config = replace(
        PRESETS[preset][1], data=root / "data", crop=64, batch_size=1, steps=1, start_from=tmp_path / "first", **changes
    )
    moved = jax.tree.map(
        lambda a, b: (a != b).any(),
        load_weights(Path(loop.train(config, tmp_path / "run").weights)).params,
        first.params,
    )
    assert np.mean(jax.tree.leaves(moved)) > 0.8 and log(tmp_path / "run")[0]["gradient_norm"] > 0
