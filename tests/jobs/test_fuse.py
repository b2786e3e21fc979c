from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sphere_normals import Camera
from sphere_normals.cli.main import main
from sphere_normals.data.labelled import FUSED
from sphere_normals.data.sources import open_frames
from tests.layouts import COLOR, K, depth_in, frame_folder, put
from tests.probe import DISTANCES, NORMALS, angle_deg

pytestmark = pytest.mark.usefixtures("here")
CAMERA = Camera(K, 160, 120)


def test_fusion_finds_the_surface_and_labels_only_what_is_reliable():
    random, truths = np.random.default_rng(0), []
    put(Path("scan/intrinsics.txt"), K)
    for number in range(16):
        pose = np.eye(4)
        pose[:3] = np.column_stack(
            [Rotation.from_rotvec(random.normal(0, 0.04, 3)).as_matrix(), random.normal(0, 0.05, 3)]
        )
        rays = np.asarray(CAMERA.rays().direction.stack()) @ pose[:3, :3].T
        inverse = -rays @ NORMALS.T / (DISTANCES + NORMALS @ pose[:3, 3])
        truths.append((1 / inverse.max(-1), NORMALS[inverse.argmax(-1)] @ pose[:3, :3]))
        depth = truths[-1][0] + random.normal(0, 0.006, inverse.shape[:2])
        depth[20:40, 100:120] *= number > 0  # A hole that other frames see through.
        sides = [pose[:3, 3] + rays * (z - pose[2, 3]) / rays[..., 2:] - (0.2, 0.1, z) for z in (1.9, 2.1)]
        depth[np.any([np.abs(side).max(-1) < 0.15 for side in sides], 0)] = 0  # A black box that none measures.
        pose[:3, 3] += random.normal(0, 0.004, 3)
        for name, content in {
            "color/%d.png": COLOR,
            "depth/%d.png": depth_in(1000, depth),
            "pose/%d.txt": pose,
        }.items():
            put(Path("scan", name % number), content)

    assert main(["fuse", "scan", "--out", "fused", "--voxel", "0.025"]) == 0
    frame, (depth, normals) = open_frames(Path("fused"))[0], truths[0]
    example, known = frame.example, frame.example.target_depth > 0
    errors = angle_deg(example.target_normals, normals)[known]
    assert frame.target_source == FUSED and known.mean() > 0.6
    assert errors.mean() < 4 and errors.max() < 30 and np.abs(example.target_depth - depth)[known].mean() < 0.006
    assert known[20:40, 100:120].mean() > 0.8
    assert known[50:][example.depth[50:] == 0].mean() < 0.1
    assert main(["fuse", "scan", "--out", "fused"]) == main(["fuse", "scan", "--out", "scan"]) == 1
    assert main(["fuse", "scan", "--out", "fused", "--voxel", "0.05", "--frames", ":8", "--overwrite"]) == 0
    assert len(list(Path("fused/color").iterdir())) == len(open_frames(Path("fused"))) == 8


def test_too_few_poses_are_refused(capsys):
    frame_folder(Path("scan"))
    assert main(["fuse", "scan", "--out", "fused"]) == 1
    assert "there are 2" in capsys.readouterr().err and not Path("fused").exists()
