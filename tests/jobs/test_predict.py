import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from sphere_normals.cli.main import main
from sphere_normals.io.images import as_millimetres, write_png
from tests.probe import angle_deg, corner

COLOR, DEPTH, K, NORMALS = corner()


@pytest.fixture(autouse=True)
def scene(here):
    for stem in ("a", "b é"):
        write_png(Path("scene/color", f"{stem}.png"), COLOR)
        write_png(Path("scene/depth", f"{stem}.png"), as_millimetres(DEPTH))
    np.savetxt("scene/intrinsics.txt", K)


def run(command):
    return main(command.split())


def test_a_folder_gives_every_output():
    assert run("predict scene --out out --also confidence measured float_depth") == 0
    assert angle_deg(np.load("out/normals/b é.npy"), NORMALS).mean() < 2
    assert np.abs(cv2.imread("out/depth/a.png", cv2.IMREAD_UNCHANGED) - 1000 * DEPTH).mean() < 5
    for name in ("expected_error", "confidence", "float_depth"):
        assert np.load(f"out/{name}/a.npy").shape == DEPTH.shape
    assert cv2.imread("out/measured/a.png").min() == 255
    assert cv2.imread("out/preview/a.png").shape == (390, 5 * 484, 3)
    meta = json.loads(Path("out/meta.json").read_bytes())
    np.testing.assert_allclose(meta["frames"]["a"]["intrinsics"], K, atol=1e-3)
    assert meta["convention"].startswith("opencv") and meta["weights"]["file"] == "fast.safetensors"


def test_assumptions_are_told_and_recorded(capsys):
    assert run("predict scene/color/a.png scene/depth/a.png --intrinsics scene/intrinsics.txt --out out") == 0
    (assumed,) = json.loads(Path("out/meta.json").read_bytes())["frames"]["a"]["assumed"]
    assert "millimetres" in assumed and f"assumed: {assumed}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("inputs", "culprit"),
    [
        ("gone.png scene/depth/a.png", "gone.png"),
        ("cut.jpg scene/depth/a.png", "cut.jpg"),
        ("scene/color/a.png cut.png", "cut.png"),
        ("scene/color/a.png empty.npy", "empty.npy"),
        ("wide.png scene/depth/a.png", "wide.png is 160x90"),
        ("scene/depth/a.png wide.png", "swapped"),
        ("scene --intrinsics cut.png", "cut.png"),
        ("scene --units-per-metre 0", "--units-per-metre"),
        ("scene/color", "scene/color"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(capfd, inputs, culprit):
    Path("cut.jpg").write_bytes(cv2.imencode(".jpg", COLOR)[1][:-400])
    Path("cut.png").write_bytes(Path("scene/depth/a.png").read_bytes()[:-400])
    Path("empty.npy").touch()
    write_png(Path("wide.png"), COLOR[:90])
    assert run(f"predict {inputs} --out out") == 1
    (line,) = capfd.readouterr().err.replace("\\", "/").splitlines()
    assert culprit in line and not Path("out").exists()


def test_good_frames_are_written_beside_a_bad_one(capsys):
    Path("scene/depth/a.png").write_bytes(b"junk")
    assert run("predict scene --out out") == 1
    assert "a.png" in capsys.readouterr().err
    assert [path.stem for path in Path("out/normals").iterdir()] == ["b é"]


def test_the_demo_and_the_readmes_snippet_run():
    assert run("demo") == 0
    assert np.load("out/demo/normals/room.npy").shape == (480, 640, 3)
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    names = {"color": COLOR, "depth": DEPTH, "K": K}
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)
    assert angle_deg(names["result"].normals, NORMALS).mean() < 2
