"""The probe comes back from every output by its consumer's own rule."""

import json
from pathlib import Path

import cv2
import numpy as np
import open3d as o3d
import pytest
import trimesh

import sphere_normals as sn
from sphere_normals.cli.main import main
from tests import layouts, probe
from tests.compiling import compilations
from tests.layouts import COLOR, DEPTH, NORMALS, POSE, K, depth_in, put
from tests.probe import angle_deg

pytestmark = pytest.mark.usefixtures("here")


def run(command):
    return main(command.split())


def off_the_walls(points):
    return np.abs(points @ probe.NORMALS.T + probe.DISTANCES).min(-1)


@pytest.mark.parametrize(
    ("convention", "wall", "floor", "left"),
    [
        ("opencv", (128, 128, 0), (128, 0, 128), (255, 128, 128)),
        ("opengl", (128, 128, 255), (128, 255, 128), (255, 128, 128)),
        ("directx", (128, 128, 255), (128, 0, 128), (255, 128, 128)),
        ("dsine", (128, 128, 255), (128, 255, 128), (0, 128, 128)),
    ],
)
def test_each_convention_has_its_colours(convention, wall, floor, left):
    layouts.frame_folder(Path("scene"), ["0"])
    assert run(f"predict scene --out out --convention {convention} --also normal_map") == 0
    picture = cv2.imread("out/normal_map/0.png", cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert picture.dtype == np.uint16
    np.testing.assert_allclose(picture[[30, 110, 40], [110, 100, 5]] / 257, [wall, floor, left], atol=4)
    np.testing.assert_allclose(picture / 32767.5 - 1, np.load("out/normals/0.npy"), atol=1e-4)
    assert json.loads(Path("out/meta.json").read_bytes())["convention"].startswith(convention)


def test_open3d_reads_the_points_in_the_worlds_frame():
    layouts.frame_folder(Path("scene"), ["0"])
    assert run("predict scene --out out --also points --convention dsine") == 0
    cloud = o3d.io.read_point_cloud("out/points/0.ply").transform(np.linalg.inv(POSE))
    points, normals, colors = map(np.asarray, (cloud.points, cloud.normals, cloud.colors))
    column, row, _ = np.round(points @ K.T / points[:, 2:]).astype(int).T
    assert len(points) > 0.98 * DEPTH.size and off_the_walls(points).mean() < 0.004
    assert angle_deg(normals, NORMALS[row, column]).mean() < 2
    np.testing.assert_array_equal(np.round(255 * colors), COLOR[row, column])


def test_a_mesh_is_upright_textured_and_cut_at_jumps():
    near = np.zeros(DEPTH.shape, bool)
    near[20:50, 90:130] = True
    put(Path("c.png"), np.where(near[..., None], np.uint8((200, 20, 20)), COLOR))
    put(Path("d.png"), depth_in(1000, np.where(near, 1, DEPTH)))
    assert run(f"predict c.png d.png --intrinsics {put(Path('k.txt'), K)} --out out --also mesh") == 0
    (mesh,) = trimesh.load("out/mesh/c.glb", process=False).geometry.values()
    points = mesh.vertices * (1, -1, -1)
    board = (np.abs(points[:, 2] - 1) < 0.03) & (off_the_walls(points) > 0.3)
    assert mesh.edges_unique_length.max() < 0.25 and len(mesh.faces) > 1.9 * DEPTH.size
    assert board.sum() == pytest.approx(near.sum(), rel=0.05)
    assert np.median(mesh.visual.to_color().vertex_colors[board, :3], 0).tolist() == [200, 20, 20]
    assert np.median(angle_deg(mesh.face_normals, mesh.vertex_normals[mesh.faces[:, 0]])) < 3


def test_unsure_filled_pixels_are_left_out(predictor):
    result = predictor(COLOR, DEPTH, K)
    expected_error = np.where(np.indices(DEPTH.shape)[1] < 40, 30.0, 3.0)
    confidence = np.where(np.indices(DEPTH.shape)[0] < 60, 0.0, 1.0)
    doubted = result._replace(expected_error_deg=expected_error, confidence=confidence)
    assert len(sn.surface_of(doubted, K).points) == DEPTH.size - 40 * 60
    assert len(sn.surface_of(doubted, K, max_error_deg=90).points) == DEPTH.size


def test_changing_intrinsics_and_holes_compile_nothing(predictor):
    random = np.random.default_rng(0)
    for number in range(12):
        put(Path(f"scene/color/{number}.png"), COLOR)
        put(Path(f"scene/depth/{number}.png"), depth_in(1000, DEPTH * (random.random(DEPTH.shape) > number / 12)))
        put(Path(f"scene/intrinsics/{number}.txt"), K + number * np.diag([1, 1, 0]))
    assert run("predict scene --frames :1 --out out") == 0
    with compilations() as compiled:
        assert run("predict scene --out more --no-preview") == 0
    assert not compiled


def test_inspect_tells_what_it_found_without_the_network(monkeypatch, capsys):
    monkeypatch.delattr(sn.Predictor, "load")
    layouts.tum(Path("scene"))
    assert run("inspect scene") == 0
    told = capsys.readouterr().out
    for fact in (
        "TUM RGB-D",
        "5000 units a metre",
        "to 3.00 m",
        "holes:      0.0%",
        "fx 128.00",
        "for 2 frames",
        "left out 1",
    ):
        assert fact in told


def test_what_a_file_says_is_too_near_is_not_painted_over(predictor):
    depth = DEPTH.copy()
    depth[20:50, 90:130] = -np.inf
    put(Path("scene/color/0.png"), COLOR)
    put(Path("scene/depth/0.npy"), depth)
    put(Path("scene/intrinsics.txt"), K)
    assert run("predict scene --out out --no-preview --also float_depth") == 0
    np.testing.assert_array_equal(np.load("out/float_depth/0.npy") == 0, depth < 0)
    assert np.isfinite(sn.open_capture("scene")[0].depth).all()
