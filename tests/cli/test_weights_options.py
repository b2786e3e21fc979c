"""What the commands make of weights that estimate their depth's error, have a backbone, or need no depth."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.cli.main import main
from sphere_normals.inference import loading
from sphere_normals.inference.weights import Weights
from sphere_normals.training.presets import PRESETS
from tests.layouts import COLOR, DEPTH, POSE, K, depth_in, frame_folder, put
from tests.networks import random_weights


def run(command):
    return main(command.split())


@pytest.fixture(scope="module")
def tiny():
    return sn.Predictor(random_weights("smoke", 0.3))


@pytest.fixture(autouse=True)
def scene(here):
    frame_folder(Path("scene"), ["0"], labelled=True)


@pytest.fixture
def sharp(tiny, monkeypatch):
    """A tiny network stands in for the bundled one, and like it needs no depth."""
    monkeypatch.setattr(loading, "load_weights", lambda name: {"sharp": tiny.weights}[name])
    monkeypatch.setattr(loading, "Predictor", lambda weights, backbone: tiny)
    monkeypatch.setattr(sn.Predictor, "needs_depth", False)
    return tiny


def test_the_expected_depth_error_is_written_and_scored_from_its_files_too(sharp):
    assert run("predict scene --weights sharp --out out") == 0
    stored, frame = np.load("out/expected_depth_error/0.npy"), sn.open_capture("scene")[0]
    np.testing.assert_array_equal(stored, sharp(frame.color, frame.depth, frame.camera).expected_depth_error)
    assert stored.dtype == np.float32
    assert run("evaluate --data scene --weights sharp --against out --out scores") == 0
    results = json.loads(Path("scores/results.json").read_bytes())
    for scores in (results, results["against"]):
        assert scores["depth"]["mean_expected_error"] == pytest.approx(stored.mean(), rel=1e-3)


def test_weights_without_that_estimate_write_no_file_and_their_frames_still_count_as_written(
    sharp, monkeypatch, capsys
):
    maps = sharp.maps
    unknown = {"expected_depth_error": np.full(DEPTH.shape, np.nan, np.float32)}
    monkeypatch.setattr(sharp, "maps", lambda *frame: maps(*frame) | unknown)
    assert run("predict scene --weights sharp --out out") == run("predict scene --weights sharp --out out") == 0
    assert not Path("out/expected_depth_error").exists() and "kept 1 frame" in capsys.readouterr().out
    assert run("evaluate --data scene --weights sharp --against out --out scores") == 0
    assert "mean_expected_error" not in json.loads(Path("scores/results.json").read_bytes())["depth"]


@pytest.mark.parametrize("role", ["color", "depth"])
def test_a_lone_image_is_what_its_pixels_say(monkeypatch, role):
    monkeypatch.setattr(sn.Predictor, "needs_depth", False)
    put(Path("lone.png"), COLOR if role == "color" else depth_in(1000))
    assert run("predict lone.png --intrinsics scene/intrinsics.txt --out out") == 0
    inputs = json.loads(Path("out/meta.json").read_bytes())["frames"]["lone"]["inputs"]
    assert [name for name in ("color", "depth") if inputs[name]] == [role]
    np.testing.assert_allclose(np.linalg.norm(np.load("out/normals/lone.npy"), axis=-1), 1, atol=1e-4)


@pytest.mark.parametrize("command", ["predict", "evaluate --data"])
def test_no_camera_is_made_up_for_a_picture(sharp, command, capsys):
    shutil.rmtree("scene/depth")
    shutil.rmtree("scene/target_depth")
    Path("scene/intrinsics.txt").unlink()
    assert run(f"{command} scene --weights sharp --out out") == 1
    assert "--fov" in capsys.readouterr().err and not Path("out").exists()
    assert run(f"{command} scene --weights sharp --fov 70 --out out") == 0


def test_pictures_give_normals_as_priors_but_nothing_that_needs_a_scale(sharp, capsys):
    for name, content in {"color/0.png": COLOR, "intrinsics.txt": K, "poses.txt": POSE.reshape(1, 16)}.items():
        put(Path("pictures", name), content)
    assert run("predict pictures --weights sharp --also points --out out") == 1
    assert "needs depth maps" in capsys.readouterr().err
    assert run("predict pictures --poses pictures/poses.txt --weights sharp --also dn_splatter --out out") == 0
    assert "median depth" not in capsys.readouterr().out
    assert "ply_file_path" not in json.loads(Path("out/dn_splatter/transforms.json").read_bytes())
    assert np.isposinf(np.load("out/expected_depth_error/0.npy")).all()


@pytest.mark.parametrize(
    "command",
    [
        "predict scene --out out --weights",
        "view scene --weights",
        "export --out model.onnx --weights",
        "evaluate --data scene --out out --weights",
        "evaluate --data scene --out out --baseline plane-fit --against",
    ],
)
def test_every_command_looks_for_the_backbone_in_its_folder(command, monkeypatch, capsys):
    monkeypatch.setattr(loading, "load_weights", lambda _: Weights({}, PRESETS["sharp"][1].network))
    assert run(f"{command} sharp --backbone nowhere") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "nowhere: no such file" in line
