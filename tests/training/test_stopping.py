"""Runs that are stopped, killed or continued, with a network that starts quickly."""

import signal

import numpy as np
import pytest

from sphere_normals.inference.weights import load_weights
from tests.layouts import frame_folder
from tests.training.launch import log, parameters, start, train

OPTIONS = ("--data", "data", "--steps", 100, "--save-every", 10, "--learning-rate", 0.05)
PLAIN = {"preset": "unet-small", "devices": 1}
KILL_DURING_A_SAVE = """
import glob, os, threading, time
def watch():
    while not glob.glob("broken/checkpoints/20*tmp*/*/*"):
        time.sleep(0.001)
    os._exit(9)
threading.Thread(target=watch, daemon=True).start()
"""
KILL_BEFORE_THE_WEIGHTS = (
    "import os, sphere_normals.training.run_folder as folder; folder.save_weights = lambda *_: os._exit(9)"
)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "unbroken"
    frame_folder(run.with_name("data"), "abc", labelled=True)
    train(run, *OPTIONS, **PLAIN)
    return run


def test_a_run_that_is_stopped_and_killed_again_and_again_equals_an_unbroken_one(unbroken):
    run = unbroken.with_name("broken")
    train(run, *OPTIONS, status=9, prelude=KILL_DURING_A_SAVE, **PLAIN)
    assert "resuming from step 10" in train(run, *OPTIONS, status=9, prelude=KILL_BEFORE_THE_WEIGHTS, **PLAIN)

    process = start(run, *OPTIONS, "--save-every", 7, **PLAIN)
    while not process.stdout.readline().startswith("step"):
        assert process.poll() is None
    process.send_signal(signal.SIGTERM)
    stopped = int(process.communicate()[0].rpartition("stopped and saved at step")[2])
    assert process.returncode == 143 and f"resuming from step {stopped}" in train(run, *OPTIONS, **PLAIN)
    np.testing.assert_array_equal(parameters(run), parameters(unbroken))
    assert (np.diff([row["step"] for row in log(run)]) > 0).all()


def test_a_new_leg_carries_the_example_count_on(unbroken):
    leg = unbroken.with_name("leg")
    train(leg, *OPTIONS, "--steps", 10, "--start-from", unbroken / "weights.safetensors", **PLAIN)
    assert [one.examples for one in load_weights(leg / "weights.safetensors").legs] == [800, 80]
    assert log(leg)[0]["loss"] < log(unbroken)[0]["loss"]


def test_a_step_that_is_not_finite_stops_the_run_and_names_its_examples(unbroken):
    run = unbroken.with_name("wild")
    printed = train(run, *OPTIONS, "--learning-rate", 1e9, status=1, **PLAIN)
    names = printed.partition("is not finite, on ")[2].partition(";")[0]
    assert set(names.split(", ")) == set("abc") and "Traceback" not in printed
    assert not (run / "weights.safetensors").exists()
