"""A results folder belongs to one run, is locked while written, and is replaced only on request, whole."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import jax
import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.cli.main import main
from sphere_normals.outputs import results
from sphere_normals.outputs.folders import locked
from tests.disk import no_room_beyond, snapshot
from tests.layouts import DEPTH, K, depth_in, frame_folder, put


@pytest.fixture(autouse=True)
def captures(here):
    """B has two of A's names, and is twice as far."""
    frame_folder(Path("A"), "012")
    for path in (frame_folder(Path("B"), "01") / "depth").iterdir():
        put(path, depth_in(2000))


def run(command):
    return main(command.split())


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail with one line, and change no file. Returns the line."""

    def refused(command):
        before, _ = snapshot("."), capsys.readouterr()
        assert run(command) == 1 and snapshot(".") == before
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refused


@pytest.fixture
def stopped(monkeypatch):
    """Runs a command until it has written a part of one frame's files."""

    def stopped(command, at="depth/1.png"):
        write = results.write_whole

        def stop(path, content):
            if path.match(at):
                raise KeyboardInterrupt
            write(path, content)

        with monkeypatch.context() as patch:
            patch.setattr(results, "write_whole", stop)
            assert run(command) == 130

    return stopped


def relative(folder):
    return {path.relative_to(folder): content for path, content in snapshot(folder).items()}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("B --frames :1", "other frames"),
        ("A --frames 2:", "other frames, such as 0"),
        ("A --units-per-metre 500", "a frame 0 with other images"),
        ("A --intrinsics 150,150,80,60", "another camera"),
        ("A --convention dsine", "differs in convention"),
        ("A --also points", "differs in also"),
        ("A --no-preview", "differs in preview"),
    ],
)
def test_another_run_is_refused_whether_the_first_was_stopped_or_not(refused, stopped, second, cause):
    stopped("predict A --out o")
    assert cause in refused(f"predict {second} --out o")
    assert run("predict A --out o") == 0
    assert "--overwrite" in refused(f"predict {second} --out o")


def test_other_images_under_the_same_names_are_another_run(refused):
    assert run("predict A --frames :2 --out o") == 0
    assert "other images" in refused("predict B --out o")
    put(Path("A/depth/1.png"), depth_in(1001))
    assert "a frame 1" in refused("predict A --out o")


def test_other_parameters_in_a_file_of_the_same_name_are_another_run(predictor):
    sn.predict_capture(predictor, sn.open_capture("B"), "o")
    swapped = jax.tree.map(np.flip, predictor.weights.params)  # With the same sums.
    with pytest.raises(sn.InputError, match="differs in weights"):
        sn.predict_capture(sn.Predictor(replace(predictor.weights, params=swapped)), sn.open_capture("B"), "o")


def test_a_stopped_run_goes_on_to_the_files_of_an_unbroken_one(stopped, capsys):
    command = "predict A --also dn_splatter monosdf --out"
    stopped(f"{command} o")
    first = Path("o/normals/0.npy").stat()
    put(Path("o/depth/.1.png.0a1b2c3d.partial"), b"of a process that was killed")
    assert run(f"{command} o") == 0 and "kept" in capsys.readouterr().out
    assert Path("o/normals/0.npy").stat().st_ino == first.st_ino
    assert run(f"{command} unbroken") == 0
    assert relative("o") == relative("unbroken")


def test_a_run_goes_on_after_its_capture_has_moved_and_grown_and_a_file_was_mended():
    put(Path("A/depth/1.png"), b"junk")
    assert run("predict A --frames :2 --out o") == 1
    put(Path("A/depth/1.png"), depth_in(1000))
    shutil.copytree("A", "moved", copy_function=shutil.copy)
    assert run("predict moved --out o") == 0
    assert json.loads(Path("o/meta.json").read_bytes())["frames"].keys() == set("012")


def test_overwriting_leaves_nothing_of_the_earlier_run_and_all_of_the_users(stopped, refused):
    assert run("predict A --out o --also points float_depth") == 0
    mine = {put(Path("o", name), "mine"): b"mine" for name in ("notes.txt", "mesh/scene.glb")}
    assert "o/mesh" in refused("predict B --out o --also mesh --overwrite").replace("\\", "/")
    stopped("predict B --out o --convention dsine --overwrite")
    assert json.loads(Path("o/meta.json").read_bytes())["convention"].startswith("dsine")
    assert not Path("o/points").exists() and not Path("o/normals/2.npy").exists()
    assert run("predict B --out o --convention dsine") == run("predict B --out new --convention dsine") == 0
    assert relative("o") == relative("new") | {path.relative_to("o"): text for path, text in mine.items()}


def test_overwriting_with_a_capture_that_cannot_be_read_loses_nothing(refused):
    assert run("predict A --out o") == 0
    put(Path("B/depth/0.png"), b"junk")
    assert "0.png" in refused("predict B --frames :1 --out o --overwrite")


def test_results_of_format_1_without_settings_are_replaced_only_on_request(refused):
    assert run("predict A --out o") == 0
    meta = json.loads(Path("o/meta.json").read_bytes())
    del meta["settings"]
    put(Path("o/meta.json"), meta)
    assert "--overwrite" in refused("predict A --out o")
    assert run("predict B --out o --overwrite") == 0 and not Path("o/normals/2.npy").exists()


@pytest.mark.parametrize("out", ["X", "X/color", ".", "link", "other", "X/color/0.png"])
def test_results_never_lie_among_a_captures_files(refused, out):
    for name in ("X", "other"):
        (frame_folder(Path(name)) / "depth").rename(f"{name}/depth_raw")
    Path("link").symlink_to("X")
    refused(f"predict X --out {out} --overwrite")


def test_results_are_not_overwritten_by_a_run_that_reads_them(refused):
    assert run("predict B --out o") == 0
    intrinsics = put(Path("K.txt"), K)
    assert "holds the input" in refused(
        f"predict B/color/0.png o/depth/0.png --intrinsics {intrinsics} --out o --overwrite"
    )


def test_results_in_a_subfolder_of_the_capture_do_not_change_what_is_read():
    (Path("B") / "depth").rename("B/depth_raw")
    assert run("predict B --out B/depth_completed") == run("predict B --out B/depth_completed") == 0
    assert np.median(cv2.imread("B/depth_completed/depth/1.png", cv2.IMREAD_UNCHANGED) / DEPTH) == pytest.approx(
        2000, 0.01
    )
    assert sn.open_capture("B").shots[0].depth == Path("B/depth_raw/0.png")


def test_a_second_run_cannot_enter_while_the_first_is_at_its_first_frame(predictor, monkeypatch):
    statuses, maps = [], predictor.maps

    def meanwhile(*frame):
        statuses.append(run("predict B --out o --overwrite") if not statuses else None)
        return maps(*frame)

    monkeypatch.setattr(predictor, "maps", meanwhile)
    assert run("predict A --frames :1 --out o") == 0 and statuses == [1]


@pytest.mark.parametrize(
    "command", ["predict A", "fuse A", "render --count 1", "evaluate --data A --baseline plane-fit --targets fitted"]
)
def test_every_command_keeps_out_of_a_folder_that_is_being_written(refused, command):
    with locked(Path("o")):
        assert "another run is writing" in refused(f"{command} --out o")
    assert not Path("o").exists()


def test_a_full_disk_gets_one_line_and_the_run_goes_on_when_there_is_room(capsys):
    assert run("predict A --out unbroken") == 0
    with no_room_beyond(100_000):
        assert run("predict A --out o") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "0.npy: cannot be written: File too large" in line
    assert run("predict A --out o") == 0 and relative("o") == relative("unbroken")
