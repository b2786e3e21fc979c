"""The probe, seen through a strong lens, comes back from the priors when they are loaded as their tools load them."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import open3d as o3d
import pytest
from PIL import Image

import sphere_normals as sn
from sphere_normals.captures.layouts.frame_folder import write_frame
from tests import layouts, probe
from tests.layouts import POSE, K, put
from tests.probe import angle_deg, corner

LENS = np.float32([0.9, 0.1, 0.004, -0.003, 0, 1.25, 0.3, 0.05])  # Its k4 to k6 undo most of k1 to k3.
STEMS = ("2", "9", "10", "11")


class Exact:
    """A predictor that is right, so that whatever is off is the writer's doing."""

    task, needs_depth = "rgbd", True

    def __init__(self, weights, normals):
        self.weights, self.params, self._normals = weights, {}, normals

    def maps(self, color, depth, camera):
        maps = dict.fromkeys(sn.Prediction._fields, np.ones_like(depth))
        return maps | {"normals": self._normals, "depth": depth, "doubtful_share": 0}


@pytest.fixture(scope="module")
def out(tmp_path_factory, predictor):
    root = tmp_path_factory.mktemp("priors")
    pixels = np.stack(np.meshgrid(np.arange(160.0), np.arange(120.0)), -1).reshape(-1, 1, 2)
    criteria = cv2.TERM_CRITERIA_COUNT, 100, 0
    rays = cv2.convertPointsToHomogeneous(cv2.undistortPoints(pixels, K, LENS, criteria=criteria))
    seen = corner(rays=rays.reshape(120, 160, 3))
    for stem in STEMS:
        write_frame(
            root / "scene", stem, {"color": seen.color, "depth": seen.depth}, sn.Camera(K, 160, 120, LENS), POSE
        )
    put(root / "scene/pose/9.txt", "-inf " * 16)
    options = sn.WriteOptions(also=("dn_splatter", "monosdf"), convention="directx")
    report = sn.predict_capture(
        Exact(predictor.weights, seen.normals), sn.open_capture(root / "scene"), root / "out", options
    )
    assert any("left out 1 frame without a pose" in note for note in report.notes)
    return root / "out"


def assert_is_the_probe(matrix, color, normals, depth):
    """As a pinhole camera of that K sees it. Only pixels on a crease may differ."""
    row, column = np.indices(depth.shape)
    truth = corner(rays=np.stack([column, row, np.ones_like(row)], -1) @ np.linalg.inv(matrix).T)
    assert np.percentile(np.abs(depth / truth.depth - 1), 99) < 0.015
    assert np.percentile(angle_deg(normals, truth.normals), 99) < 1
    assert np.percentile(np.abs(color - truth.color.astype(int)), 95) < 2


def test_dn_splatters_two_orders_agree_and_its_views_need_no_lens(out):
    folder = out / "dn_splatter"
    frames = sorted(json.loads((folder / "transforms.json").read_bytes())["frames"], key=lambda one: one["file_path"])
    maps = sorted(
        (folder / "normals_from_pretrain").iterdir(), key=lambda path: list(map(int, re.findall(r"\d+", path.stem)))
    )
    assert [Path(frame["file_path"]).name for frame in frames] == [path.name for path in maps]
    assert [path.stem.partition("_")[2] for path in maps] == ["2", "10", "11"]

    frame = frames[1]
    assert not frame.keys() & {"k1", "k2", "k3", "p1", "p2"}
    np.testing.assert_allclose(frame["transform_matrix"], layouts.OPENGL_POSE, atol=1e-6)
    matrix = np.array([[frame["fl_x"], 0, frame["cx"] - 0.5], [0, frame["fl_y"], frame["cy"] - 0.5], [0, 0, 1]])
    color, depth, normals = (
        np.asarray(Image.open(folder / name)) for name in (frame["file_path"], frame["depth_file_path"], maps[1])
    )
    assert_is_the_probe(matrix, color, normals / 127.5 - 1, depth / 1000)
    np.testing.assert_allclose(sn.open_capture(folder)[0].camera.matrix, matrix, atol=1e-3)


def test_dn_splatters_seed_cloud_lies_on_the_walls_in_the_world(out):
    name = json.loads((out / "dn_splatter/transforms.json").read_bytes())["ply_file_path"]
    cloud = o3d.io.read_point_cloud(out / "dn_splatter" / name).transform(np.linalg.inv(POSE))
    distances = np.abs(np.asarray(cloud.points) @ probe.NORMALS.T + probe.DISTANCES)
    wall = distances.argmin(-1)
    assert len(wall) == 3 * 160 * 120 and np.percentile(distances.min(-1), 99) < 0.015
    assert np.percentile(angle_deg(np.asarray(cloud.normals), probe.NORMALS[wall]), 95) < 1
    assert np.percentile(np.abs(255 * np.asarray(cloud.colors) - probe.COLORS[wall]), 90) < 2


def test_monosdf_gets_pinhole_views_and_depth_on_the_scale_of_its_loss(out):
    color, normals, depth = (
        sorted((out / "monosdf").glob(f"*_{end}")) for end in ("rgb.png", "normal.npy", "depth.npy")
    )
    with np.load(out / "monosdf/cameras.npz") as cameras:
        assert len(cameras) / 2 == len(color) == len(normals) == len(depth) == 3
        scale = cameras["scale_mat_1"]
        matrix, turn, centre = cv2.decomposeProjectionMatrix((cameras["world_mat_1"] @ scale)[:3])[:3]
    np.testing.assert_allclose(turn.T, POSE[:3, :3], atol=1e-5)
    np.testing.assert_allclose((scale @ centre / centre[3]).ravel(), POSE[:, 3], atol=1e-5)
    vectors = 2 * np.load(normals[1]).transpose(1, 2, 0) - 1
    assert_is_the_probe(matrix / matrix[2, 2], np.asarray(Image.open(color[1])), vectors, 100 * np.load(depth[1]))


def test_frames_of_two_sizes_get_no_cameras_for_monosdf(predictor, tmp_path):
    small = corner(80, 60)
    for stem, one in {"0": corner(), "1": small}.items():
        camera = sn.Camera(one.matrix, *one.depth.shape[::-1])
        write_frame(tmp_path / "scene", stem, {"color": one.color, "depth": one.depth}, camera, POSE)
    options = sn.WriteOptions(also=("monosdf",), preview=False)
    report = sn.predict_capture(
        Exact(predictor.weights, small.normals), sn.open_capture(tmp_path / "scene"), tmp_path / "out", options
    )
    assert "frames of one size" in report.faults[0] and not (tmp_path / "out/monosdf/cameras.npz").exists()
