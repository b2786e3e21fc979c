import itertools
import json
import shutil
from dataclasses import replace

import cv2
import jax
import numpy as np
import pytest

from sphere_normals import InputError, open_capture
from sphere_normals.cli.main import main
from sphere_normals.jobs.render import render_folder
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.labels import boundaries
from sphere_normals.synthetic.render import picture, room_key
from tests.probe import angle_deg
from tests.rooms import CONFIG, staged

SMALL = ["--width", "96", "--height", "72", "--samples", "4", "--seed", "5"]


def read(folder, kind, stem="000000"):
    return cv2.imread(str(folder / kind / f"{stem}.png"), cv2.IMREAD_UNCHANGED)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("rooms")
    assert main(["render", "--count", "2", *SMALL, "--out", str(out)]) == 0
    return out


def test_the_folder_reads_back_as_labelled_frames(folder):
    frames = open_capture(folder)
    assert [frame.stem for frame in frames] == ["000000", "000001"] and not frames.faults
    rays = np.asarray(frames[0].camera.rays().direction.stack())
    points = rays * read(folder, "target_depth")[..., None]
    from_depth = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    assert np.median(angle_deg(from_depth, read(folder, "target_normals")[..., ::-1] / 32767.5 - 1)) < 3
    assert 1 <= read(folder, "labels").min() < read(folder, "labels").max() <= 40
    np.testing.assert_array_equal(read(folder, "boundaries") > 0, boundaries(read(folder, "instances")))


def test_an_interrupted_folder_is_finished_with_the_same_rooms(folder):
    before, kept = read(folder, "color", "000001"), (folder / "color" / "000000.png").stat().st_mtime_ns
    for name in ("intrinsics/000001.txt", "color/000001.png"):
        (folder / name).unlink()
    meta = json.loads((folder / "meta.json").read_text())
    del meta["settings"]["halls"]  # As version 0.2 wrote it.
    (folder / "meta.json").write_text(json.dumps(meta))
    assert main(["render", "--count", "2", *SMALL, "--out", str(folder)]) == 0
    np.testing.assert_array_equal(read(folder, "color", "000001"), before)
    assert (folder / "color" / "000000.png").stat().st_mtime_ns == kept


def test_other_rooms_and_other_peoples_frames_are_not_overwritten(folder, tmp_path):
    with pytest.raises(InputError, match=r"differs in .*width"):
        render_folder(folder, 1, RenderConfig())
    (tmp_path / "depth").mkdir()
    (tmp_path / "depth" / "000000.png").touch()
    with pytest.raises(InputError, match="is not from"):
        render_folder(tmp_path, 1, RenderConfig())


def test_overwriting_leaves_none_of_the_earlier_rooms(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "rooms")
    command = ["render", "--count", "1", *SMALL, "--seed", "11", "--out", str(out)]
    assert main(command) == 1 and main([*command, "--overwrite"]) == 0
    assert not list(out.rglob("000001.*")) and (read(out, "color") != read(folder, "color")).any()
    assert json.loads((out / "meta.json").read_text())["sensors"].keys() == {"000000"}


@pytest.mark.slow
def test_qualities_light_the_same_room_differently():
    key = room_key(1, 0)
    pictured = jax.jit(picture, static_argnames="config")

    def seen(room, light):
        scene, view = staged(key, room)
        view = view._replace(camera=view.camera.resized(96, 72))
        return jax.device_get(pictured(key, scene, view, RenderConfig(light, samples=4)))

    frames = [seen(CONFIG, light) for light in ("directional", "local", "full")]
    frames.append(seen(replace(CONFIG, quality="outdoor"), "full"))  # It differs in its lamps, not in its tracer.
    for one, other in itertools.combinations(frames, 2):
        assert (one.labels == other.labels).mean() > 0.999
        assert 2 < np.abs(one.color.astype(int) - other.color).mean() < 70
