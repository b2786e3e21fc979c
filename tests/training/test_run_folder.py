"""Run folders, with a state of a few numbers in place of training."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

from sphere_normals import InputError
from sphere_normals.inference.weights import Leg, load_weights
from sphere_normals.io.conventions import encode_normals, to_convention
from sphere_normals.training import loop
from sphere_normals.training.history import settings_of
from sphere_normals.training.log import Log
from sphere_normals.training.presets import PRESETS
from sphere_normals.training.run_folder import Request, open_run
from sphere_normals.training.step import State
from tests.bucket import stand_in
from tests.disk import no_room_beyond, snapshot
from tests.layouts import NORMALS, depth_in, frame_folder, put
from tests.networks import random_weights
from tests.training.launch import PLAIN_NETWORK

START = (Leg("other rooms", 1000, {}),)


@pytest.fixture(scope="module")
def weights():
    return random_weights("hed-small", **PLAIN_NETWORK)


@pytest.fixture
def opening(weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def opening(steps, start=None, run="run", fingerprint=None, **changes):
        config = replace(PRESETS["hed-small"][1], network=weights.config, steps=steps, batch_size=2, **changes)
        request = Request(settings_of(config, fingerprint), config.network, "rooms", start)
        return open_run(Path(run), request, State(weights.params, np.zeros(1)))

    return opening


@pytest.fixture
def train(opening):
    """Saves at every tenth step, up to `stop`. The state counts the steps. Returns the step that it began at."""

    def train(steps, stop=None, **options):
        with opening(steps, **options) as (folder, first, state, _):
            assert state.optimizer == first
            for step in range(first + 10, (steps if stop is None else stop) + 1, 10):
                folder.save(step, state._replace(optimizer=np.full(1, float(step))))
        return first

    return train


@pytest.fixture
def refusal(train):
    def refusal(*arguments, **options):
        before = snapshot(".")
        with pytest.raises(InputError) as caught:
            train(*arguments, **options)
        assert snapshot(".") == before
        return str(caught.value)

    return refusal


def legs(run="run"):
    return load_weights(Path(run, "weights.safetensors")).legs


def test_another_run_or_a_foreign_folder_is_refused(train, refusal):
    train(10)
    assert "another seed" in refusal(20, seed=5)
    assert "another data" in refusal(20, fingerprint="a data set's")
    assert "another start_from" in refusal(20, start=START)
    put(Path("mine/thesis.tex"), "")
    assert "not a run folder" in refusal(20, run="mine")


def test_a_run_from_before_a_setting_goes_on_with_it_and_tells_the_steps_apart(train, refusal):
    render = replace(PRESETS["hed-small"][1].render, halls=0.3)
    train(10, render=render)
    settings = json.loads(Path("run/run.json").read_bytes())["settings"]
    del settings["render"]["halls"]
    put(Path("run/run.json"), {"format_version": 1, "settings": settings, "earlier_legs": []})
    assert train(20, render=render) == 10
    assert [leg.settings["render"].get("halls") for leg in legs()] == [None, 0.3]
    assert "another render" in refusal(30, render=replace(render, halls=1))


def test_two_runs_cannot_share_a_folder(opening, refusal):
    with opening(10):
        assert "another run is writing" in refusal(10)


def test_in_a_bucket_the_later_of_two_runs_takes_over_and_the_other_stops(opening, train, monkeypatch, tmp_path):
    stand_in(monkeypatch, tmp_path / "first host")
    with opening(10, run="gs://stand-in/run", learning_rate=1) as first:
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "second host")
        train(10, run="gs://stand-in/run", learning_rate=2)
        with pytest.raises(InputError, match="taken over"):
            first.folder.save(10, first.state)
    assert [leg.settings["learning_rate"] for leg in legs("gs://stand-in/run")] == [2]


@pytest.mark.parametrize("steps", [10, 20, 30])
def test_weights_outlive_their_checkpoints(train, refusal, steps):
    train(20)
    shutil.rmtree("run/checkpoints")
    assert "--start-from run/weights.safetensors" in refusal(steps)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def change_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [cut, change_a_byte, Path.unlink])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(train, damage):
    train(20)
    damage(max(filter(Path.is_file, Path("run/checkpoints/20").rglob("d/*")), key=lambda path: path.stat().st_size))
    assert train(30) == 10 and train(30) == 30
    assert sum(leg.examples for leg in legs()) == 60


def test_a_cut_checkpoint_without_digests_gives_way_too_and_weights_never_step_back(train, opening):
    train(20)
    Path("run/checkpoints/20/digests.json").unlink()
    cut(Path("run/checkpoints/20/default/_METADATA"))
    with opening(20) as (folder, step, state, damaged):
        assert (step, damaged) == (10, [20])
        folder.save(15, state)
    assert [leg.examples for leg in legs()] == [40]


def test_weights_record_the_settings_that_took_each_step(train, refusal):
    train(40, stop=20, start=START, learning_rate=1)
    train(40, stop=20, learning_rate=2)  # Killed before it saved a step.
    train(40, stop=30, learning_rate=1, save_every=7)
    train(50, learning_rate=3)
    assert legs()[0] == START[0]
    taken = [(leg.examples, leg.settings["learning_rate"], leg.settings["steps_taken"]) for leg in legs()[1:]]
    assert taken == [(60, 1, [0, 30]), (40, 3, [30, 50])]
    assert "no step would use this learning_rate" in refusal(50, learning_rate=4)
    assert "no step would use this steps" in refusal(40, learning_rate=3)
    before = snapshot(".")
    assert train(50, learning_rate=3, save_every=1) == 50 and snapshot(".") == before


def test_a_start_from_which_no_step_was_saved_is_forgotten(train):
    train(10, stop=0, start=START)
    train(10, seed=5)
    assert [leg.data for leg in legs()] == ["rooms"]


def test_a_full_disk_is_named_without_tracebacks_and_the_run_goes_on(train, opening, caplog):
    train(30, stop=10)
    with opening(30) as (folder, _, state, _), no_room_beyond(3000):
        with pytest.raises(OSError, match=r"checkpoints.20: cannot be written: File too large$"):
            folder.save(20, state)
        picture = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        with pytest.raises(OSError, match=r"tfevents.*: cannot be written: File too large$"):
            Log(folder.path, 10).write(20, {"loss": 1}, [picture])
    assert not caplog.records and train(30) == 10


def test_a_damaged_log_loses_only_its_damaged_lines(tmp_path):
    put(tmp_path / "log.jsonl", b'{"step": 1}\n\0\xff\n{"step": 9}\n{"st')
    Log(tmp_path, 2).write(3, {}, [])
    assert (tmp_path / "log.jsonl").read_text() == '{"step": 1}\n{"step": 3}\n'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("target_normals", encode_normals(to_convention(NORMALS, "opengl")), "--convention=opengl"),
        ("target_depth", depth_in(4000), "4 times the sensor's"),
    ],
    ids=["axes", "unit"],
)
def test_targets_in_other_axes_or_units_are_not_learned(tmp_path, name, content, cause):
    put(frame_folder(tmp_path / "data", ["0"], labelled=True) / name / "0.png", content)
    config = replace(PRESETS["smoke"][1], data=tmp_path / "data", batch_size=jax.device_count(), steps=1)
    with pytest.raises(InputError, match=cause):
        loop.train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()
