"""Which way the viewer turns frames and meshes, and which files it refuses."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import sphere_normals as sn
from sphere_normals.cli.main import main
from sphere_normals.jobs.view.framing import Uprightness, upright_eye
from sphere_normals.jobs.view.mesh_files import read_mesh
from sphere_normals.jobs.view.meshes import mesh_subject
from sphere_normals.outputs.surfaces import encode_glb, encode_ply
from tests.jobs.view.viewing import RED, ply_of, subject_of, tower
from tests.layouts import COLOR, DEPTH, NORMALS, K, depth_in, frame_folder, put


@pytest.mark.parametrize(("tilt", "roll", "undone"), [(0, 0, 0), (20, 90, 90), (40, -7, -7), (75, 25, 90), (90, 0, 90)])
def test_a_camera_is_rolled_level_or_when_steep_as_it_is_usually_held(tilt, roll, undone):
    now = Rotation.from_euler("xz", (tilt, roll), degrees=True).apply((0, -1, 0))
    turn = upright_eye(Uprightness(now, usually=np.array([0.4, -0.1, -0.9])))
    assert turn == pytest.approx(Rotation.from_euler("z", -undone, degrees=True).as_matrix())


def test_each_capture_of_a_tree_has_its_own_up(tmp_path):
    for name, roll in (("a", 0), ("b", 90)):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("z", roll, degrees=True).as_matrix()
        put(frame_folder(tmp_path / name, ["0"]) / "pose/0.txt", pose)
    subject = subject_of(tmp_path)
    assert subject.scene(0).panels[0].points == pytest.approx(subject.scene(1).panels[0].points)


def test_a_lone_frame_without_depth_stops_the_command(tmp_path):
    put(frame_folder(tmp_path, ["0"]) / "depth/0.png", depth_in(0))
    with pytest.raises(sn.InputError, match="no depth"):
        subject_of(tmp_path)


@pytest.mark.parametrize(("up", "comment"), [((0, -1, 0), ""), ((0, 0, 1), "up 0 0 1"), ((3, 0, -4), "up 0.6 0 -8e-1")])
def test_a_ply_stands_as_its_header_says(tmp_path, up, comment):
    scene = mesh_subject(put(tmp_path / "a.ply", ply_of(tower(up), comment))).scene(0)
    (panel,) = scene.panels
    is_top = (panel.paints["image"].colors == RED).all(-1)
    axis = panel.points[is_top].mean(0) - panel.points[~is_top].mean(0)
    assert axis / 3 == pytest.approx(scene.framing.up, abs=1e-4)
    assert scene.framing.up == pytest.approx((0, -(0.75**0.5), -0.5), abs=1e-4)
    assert any(note.startswith("assumed") for note in scene.notes) == (not comment)


@pytest.mark.parametrize("name", ["points.ply", "mesh.glb"])
def test_the_points_and_the_mesh_of_predict_open_in_their_colours(tmp_path, name):
    ones = np.ones_like(DEPTH)
    result = sn.Prediction(NORMALS, DEPTH, ones, ones, ones > 0, 0, ones)
    surface = sn.surface_of(result, K, COLOR, mesh=True)
    content = encode_ply(surface) if name == "points.ply" else encode_glb(surface, upright=True)
    (panel,) = mesh_subject(put(tmp_path / name, content)).scene(0).panels
    assert np.mean(panel.paints["image"].colors == surface.colors) > 0.97
    if panel.triangles is None:
        assert 0.005 < panel.widths[0] < 0.03  # The probe's pixels are 1 to 2 cm wide.
    else:
        first, second, third = panel.points[panel.triangles.T]
        assert np.mean(np.vecdot(np.cross(second - first, third - first), first) < 0) > 0.95  # They face the eye.


@pytest.mark.parametrize("kind", ["ply", "glb"])
def test_a_mesh_without_colours_is_shaded(tmp_path, kind):
    path = put(tmp_path / f"a.{kind}", trimesh.creation.icosphere(1).export(file_type=kind))
    assert list(mesh_subject(path).scene(0).panels[0].paints) == ["shape"]


@pytest.mark.parametrize("has_material", [False, True])
def test_a_glbs_parts_are_joined_and_its_vertex_colours_are_linear_light(tmp_path, has_material):
    box, scene = trimesh.creation.box(), trimesh.Scene()
    colors = np.tile(np.uint8((55, 0, 255, 255)), (8, 1))
    box.visual.vertex_colors = colors
    if has_material:
        box.visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(metallicFactor=0.0))
        box.visual.vertex_attributes["color"] = colors
    for step in (0, 4):
        scene.add_geometry(box, transform=trimesh.transformations.translation_matrix((step, 0, 0)))
    mesh = read_mesh(put(tmp_path / "a.glb", scene.export(file_type="glb")))
    assert np.ptp(mesh.points[mesh.triangles, 0]) == 5 and mesh.colors.tolist() == [[128, 0, 255]] * 16


def triangle(points, corners):
    return ply_of(trimesh.Trimesh(points, [corners], process=False))


WHOLE = tower((0, 0, 1))
BAD_FILES = {
    "cut.ply": (ply_of(WHOLE)[:-30], "cannot be read as a mesh"),
    "cut.glb": (WHOLE.export(file_type="glb")[:-30], "cannot be read as a mesh"),
    "text.glb": (b"hello", "cannot be read as a mesh"),
    "empty.PLY": (b"", "cannot be read as a mesh"),
    "no-up.ply": (ply_of(WHOLE, "up 0 0 0"), "gives no direction"),
    "dot.ply": (triangle(np.ones((3, 3)), (0, 1, 2)), "holds no surface"),
    "nan.ply": (triangle(np.diag((1, 1, np.nan)), (0, 1, 2)), "not finite"),
    "corner.ply": (triangle(np.eye(3), (0, 1, 7)), "points that it does not have"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_mesh_is_refused_in_one_line(tmp_path, capsys, monkeypatch, name):
    monkeypatch.delattr("sphere_normals.jobs.view.server.Viewer")  # It would serve for ever.
    content, cause = BAD_FILES[name]
    assert main(["view", str(put(tmp_path / name, content))]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line and cause in line
