import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

import sphere_normals as sn
from sphere_normals.cli.main import main
from tests import probe
from tests.captures.scene import pose_of, view
from tests.layouts import K, depth_in, put
from tests.reconstruction.corner import loop

pytestmark = pytest.mark.usefixtures("here")
PATH = loop(20)[:7]
OPTIONS = ["--voxel", "0.025"]


def capture_folder(world=None):
    """With poses if there is a `world`, which is that world from the first camera."""
    random = np.random.default_rng(0)
    put(Path("scan/intrinsics.txt"), K)
    for number, pose in enumerate(PATH):
        color, depth = view(pose)
        put(Path(f"scan/color/{number}.png"), color)
        put(Path(f"scan/depth/{number}.png"), depth_in(1000, depth + random.normal(0, 0.004, depth.shape)))
        if world is not None:
            put(Path(f"scan/pose/{number}.txt"), world @ pose)


def share_on_the_scene(vertices, within=0.01):
    on_a_wall = np.abs(vertices @ probe.NORMALS.T + probe.DISTANCES).min(1) < within
    return np.mean(on_a_wall | (np.abs(vertices[:, 2:] - (1.0, 1.7, 2.0)).min(1) < within))


def test_a_posed_capture_gives_a_mesh_in_its_world_however_far_that_lies_and_a_glb_stands_upright():
    world = pose_of((500_000, 4_000_000, 20), (-np.pi / 2, 0, 0))  # Its z is up.
    capture_folder(world)
    scene = sn.reconstruct(sn.Predictor.load(), sn.open_capture("scan"), sn.ReconstructOptions(voxel=0.025))
    scene.write("scene.ply")
    scene.write("scene.glb")
    ply, glb = trimesh.load_mesh("scene.ply", process=False), trimesh.load_mesh("scene.glb", process=False)
    assert share_on_the_scene((ply.vertices - world[:3, 3]) @ world[:3, :3]) > 0.95
    assert len(ply.faces) == len(scene.mesh.triangles) > 10_000
    assert (np.abs(ply.visual.vertex_colors[:, :3] - np.array((200, 40, 40))).max(1) < 3).sum() > 30
    np.testing.assert_allclose(glb.vertices[:, 1], ply.vertices[:, 2], atol=1e-3)
    np.testing.assert_allclose(glb.extents, ply.extents[[0, 2, 1]], atol=1e-3)


def test_without_poses_the_camera_is_tracked_and_its_trajectory_can_be_read_back():
    capture_folder()
    assert main(["reconstruct", "scan", "--out", "scene.ply", "--trajectory", "path.txt", *OPTIONS]) == 0
    assert share_on_the_scene(trimesh.load_mesh("scene.ply").vertices, 0.02) > 0.95
    posed = sn.open_capture("scan", options=sn.ReadOptions(poses=Path("path.txt")))
    np.testing.assert_allclose([shot.world_from_camera for shot in posed.shots], PATH, atol=0.015)


def test_lost_and_broken_frames_are_named_and_left_out(capsys):
    capture_folder()
    for number in (3, 4):
        put(Path(f"scan/depth/{number}.png"), np.full((120, 160), 700, np.uint16))
    Path("scan/depth/6.png").write_bytes(b"")
    assert main(["reconstruct", "scan", "--out", "scene.ply", "--no-checks", *OPTIONS]) == 1
    said = capsys.readouterr()
    assert "lost from frame 3 to 4" in said.err and "6.png" in said.err and "from 4 of 7 frames" in said.out
    assert trimesh.load_mesh("scene.ply").vertices[:, 2].min() > 0.9


def test_a_scene_too_large_is_refused_with_a_voxel_that_fits(capsys):
    capture_folder(np.eye(4))
    command = ["reconstruct", "scan", "--out", "scene.glb", "--max-memory-gb", "0.03"]
    assert main([*command, "--voxel", "0.002"]) == 1 and not Path("scene.glb").exists()
    fitting = re.search(r"--voxel (\S+) would fit", capsys.readouterr().err)[1]
    assert main([*command, "--voxel", fitting]) == 0
    assert main([*command, "--overwrite"]) == 0 and f"voxels of {fitting} m" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "scene.obj"], ".ply or .glb"),
        (["--out", "mine.ply"], "--overwrite"),
        (["--out", "scene.ply", "--trajectory", "mine.ply"], "--overwrite"),
        (["--out", "scene.ply", "--trajectory", "scene.ply"], "a file each"),
        (["--out", "mine.ply/scene.ply"], "cannot be written"),
    ],
)
def test_a_bad_name_is_refused_before_any_work(arguments, cause, capsys):
    Path("mine.ply").write_text("mine")
    assert main(["reconstruct", "missing", *arguments]) == 1
    assert cause in capsys.readouterr().err and Path("mine.ply").read_text() == "mine"


def test_weights_without_a_depth_error_are_refused():
    capture_folder()
    weights = sn.Predictor.load().weights
    older = sn.Predictor(replace(weights, config=replace(weights.config, depth_error=False)))
    with pytest.raises(sn.InputError, match="no expected depth error"):
        sn.reconstruct(older, sn.open_capture("scan"))
