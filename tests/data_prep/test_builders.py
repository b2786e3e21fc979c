"""The builders, on small files in the real layouts."""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tensorflow_datasets as tfds

from data_prep.command import main
from sphere_normals import InputError
from sphere_normals.data.labelled import EXACT, FITTED_TO_INPUT, MESH, SUPPLIED
from sphere_normals.data.sources import open_frames
from sphere_normals.io.conventions import encode_normals, to_convention
from tests import layouts
from tests.disk import no_room_beyond
from tests.layouts import COLOR, CX, CY, DEPTH, FX, FY, NORMALS, POSE, K, depth_in, put
from tests.probe import angle_deg, corner

pytestmark = pytest.mark.usefixtures("here")


def build(command, split=None):
    assert main([*command.split(), "--out", "built"]) == 0
    return by_name(split)


def by_name(split):
    return {frame.name: frame for frame in open_frames(Path("built"), split)}


def skipped():
    return json.loads(Path("built/metadata.json").read_bytes())["skipped"]


def assert_probe(frame, source):
    assert frame.target_source == source and np.abs(frame.example.color.astype(int) - COLOR).mean() < 4
    np.testing.assert_allclose(frame.example.depth, DEPTH, atol=6e-4)
    np.testing.assert_allclose(frame.example.camera.matrix, K, atol=1e-3)
    assert np.median(angle_deg(frame.example.target_normals, NORMALS)) < 0.2


def put_mesh_targets(normal_folder, depth_folder, stem, convention="opengl"):
    for axis, plane in zip("xyz", np.moveaxis(encode_normals(to_convention(NORMALS, convention)), -1, 0), strict=True):
        put(normal_folder / f"{stem}_mesh_n{axis}.png", np.ascontiguousarray(plane))
    put(depth_folder / f"{stem}_mesh_depth.png", depth_in(4000))


def test_a_folder_becomes_a_data_set_that_tfds_itself_reads():
    put(layouts.frame_folder(Path("scene"), "abcd", labelled=True) / "depth" / "b.png", b"corrupt")
    frames = build("folder scene --validation 1", "train")
    assert sorted(frames) == ["a", "c"] and list(by_name("validation")) == ["d"] and "b.png" in skipped()[0]
    assert_probe(frames["a"], SUPPLIED)
    (record,) = tfds.builder_from_directory("built").as_data_source("validation")
    np.testing.assert_array_equal(record["target_normals"], encode_normals(NORMALS))
    np.testing.assert_array_equal(record["depth"][..., 0], depth_in(1000))
    assert "tensorflow" not in sys.modules and main(["folder", "scene", "--out", "built"]) == 1


def test_records_stream_into_shards_in_their_order(monkeypatch):
    monkeypatch.setattr("data_prep.shards.SHARD_RECORDS", 2)
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 0)  # Past it, TFDS needs TensorFlow.
    assert list(build(f"folder {layouts.frame_folder(Path('scene'), 'abcde', labelled=True)}")) == list("abcde")
    assert len(list(Path("built").glob("*-of-00003"))) == 3


def test_any_capture_gets_fitted_targets_that_say_so():
    frame = build(f"folder {layouts.bop(Path('scene'))}")["000012"]
    assert_probe(frame, FITTED_TO_INPUT)
    assert np.median(frame.target_confidence) > 0.95


def test_targets_in_other_axes_stop_the_build_and_leave_nothing(capsys):
    layouts.frame_folder(Path("scene"), ["a"], labelled=True)
    put(Path("scene/target_normals/a.png"), encode_normals(to_convention(NORMALS, "deep-completion")))
    assert main(["folder", "scene", "--out", "built"]) == 1
    assert "--convention=deep-completion" in capsys.readouterr().err and [path.name for path in Path().iterdir()] == [
        "scene"
    ]
    assert_probe(build("folder scene --convention deep-completion")["a"], SUPPLIED)


def test_a_newer_data_set_is_refused():
    build(f"folder {layouts.frame_folder(Path('scene'), labelled=True)} --max-width 80")
    assert by_name(None)["0"].example.depth.shape == (60, 80)
    put(Path("built/metadata.json"), {"format_version": 2})
    with pytest.raises(InputError, match="needs a newer"):
        open_frames(Path("built"))


@pytest.mark.slow
def test_the_renderers_splits_hold_different_rooms():
    train = build("synthetic --count 2 --test 1 --quality full --width 96 --height 72 --samples 4 --seed 5", "train")
    assert sorted(train) == ["000000", "000001"] and list(by_name("test")) == ["000002"]
    assert train["000000"].target_source == EXACT and train["000000"].example.labels.max() > 2


def test_scannet_from_a_cut_sens_file_and_an_export_by_scene_lists():
    put(Path("scans/scene0000_00/scene0000_00.sens"), layouts.sens_bytes([np.full((4, 4), -np.inf), POSE, POSE])[:-50])
    layouts.scannet_python(Path("scans/scene0001_00"))
    lists = put(Path("a.txt"), "scene0000_00\r\nscene0009_00\r\n"), put(Path("b.txt"), "scene0001_00")
    frames = build("scannet scans --lists train={} test={}".format(*lists), "train")
    assert sorted(frames) == ["scene0000_00/0", "scene0000_00/1"] and len(by_name("test")) == 2
    assert "cut short" in skipped()[0] and "scene0009_00" in skipped()[1]
    assert_probe(frames["scene0000_00/0"], FITTED_TO_INPUT)


def test_scannet_with_rendered_targets_by_a_frame_list():
    scene = layouts.scannet_python(Path("scans/scene0001_00"))
    put(scene / "color" / "1.png", corner(324, 242).color)
    put_mesh_targets(scene / "render_normal", scene / "render_depth", "000000001")
    put(Path("test.txt"), "scene0001_00/depth/0.png\nscene0001_00/depth/1.png")
    (frame,) = build("scannet scans --lists test=test.txt").values()
    assert_probe(frame, MESH)
    assert skipped() == ["scene0001_00/0: no such target"] and np.abs(frame.example.target_depth - DEPTH).max() < 2e-4


@pytest.fixture
def houses():
    for name, folders in (("17DRP5sb8fy", ("render_normal", "render_depth")), ("2t7WUuJeko7", ("mesh_images",) * 2)):
        house, scans = Path("v1/scans", name), ""
        for view in ("1_0", "1_5"):
            put(house / "undistorted_color_images" / f"abc_i{view}.jpg", COLOR)
            put(house / "undistorted_depth_images" / f"abc_d{view}.png", depth_in(4000))
            put_mesh_targets(house / folders[0], house / folders[1], f"abc_d{view}")
            scans += f"scan abc_d{view}.png abc_i{view}.jpg {'0 ' * 16}\n"
        matrix = f"{FX} 0 {CX + 0.5}  0 {FY} {120 - CY - 0.5}  0 0 1"
        put(
            house / "undistorted_camera_parameters" / f"{name}.conf",
            f"dataset matterport\n\nintrinsics_matrix {matrix}\n{scans}",
        )


def test_matterport_in_both_layouts_splits_by_house(houses):
    assert_probe(build("matterport3d v1", "train")["17DRP5sb8fy/abc_i1_5"], MESH)
    assert_probe(by_name("test")["2t7WUuJeko7/abc_i1_0"], MESH)


def test_matterport_by_the_cleaned_list(houses):
    put(
        Path("clean.txt"),
        "2t7WUuJeko7/undistorted_color_images/abc_i1_5.jpg\nx/undistorted_color_images/abc_i0_0.jpg\n",
    )
    assert (
        list(build("matterport3d v1 --lists test_clean=clean.txt")) == ["2t7WUuJeko7/abc_i1_5"] and len(skipped()) == 1
    )


@pytest.fixture
def nyu():
    rays = (np.moveaxis(np.indices((120, 160))[::-1], 0, -1) * 4 + 1.5 - (325.5824, 253.7362)) / (518.8579, 519.4696)
    probe = corner(rays=np.dstack([rays, np.ones((120, 160))]))
    walls = np.abs(probe.normals).argmax(-1)
    raw, labels = probe.depth * (np.indices((120, 160))[1] > 9), np.array([1, 4, 4], np.uint16)[walls]
    with h5py.File("nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        arrays = {"images": probe.color, "depths": probe.depth, "rawDepths": raw, "labels": labels}
        for key, image in (arrays | {"instances": np.array([1, 1, 2], np.uint8)[walls]}).items():
            file[key] = np.stack([image.T] * 3)
    scipy.io.savemat("splits.mat", {"trainNdxs": np.uint16([[3]]), "testNdxs": np.uint16([[1], [2]])})
    scipy.io.savemat(
        "classMapping40.mat",
        {"mapClass": np.uint8([[40, 40, 3, 22, 5]]), "className": np.array(["wall", "floor"], object)},
    )
    return probe, raw


def test_nyu_with_its_split_classes_and_the_toolboxs_targets(nyu):
    (probe, raw), frames = nyu, build("nyu_v2 .", "test")
    example = frames["0002"].example
    assert sorted(frames) == ["0001", "0002"] and list(by_name("train")) == ["0003"]
    assert frames["0002"].target_source == FITTED_TO_INPUT and not example.target_normals[raw == 0].any()
    np.testing.assert_array_equal(example.color, probe.color)
    np.testing.assert_allclose(example.depth, raw, atol=1e-4)
    assert np.median(angle_deg(example.target_normals, probe.normals)[raw > 0]) < 0.1
    assert np.unique(example.labels).tolist() == [22, 40] and len(np.unique(example.instances)) == 3


@pytest.mark.parametrize("release", ["bundle", "norm_gt_l.mat"])
def test_nyu_with_a_supplied_release(nyu, release):
    theirs = to_convention(nyu[0].normals, "dsine")
    for index, split in enumerate(("test", "test", "train")):
        put(Path("bundle", split, f"{index:06}_normal.png"), encode_normals(theirs * (index != 1), np.uint8))
        put(Path("bundle", split, f"{index:06}_img.png"), COLOR)
    with h5py.File("norm_gt_l.mat", "w") as normals, h5py.File("masks.mat", "w") as masks:
        normals["norm_gt_l"], masks["masks"] = np.stack([theirs.T] * 3), np.ones((3, 160, 120)) * [[[1]], [[0]], [[1]]]
    frames = build(f"nyu_v2 nyu_depth_v2_labeled.mat --normals {release}", "test")
    assert angle_deg(frames["0001"].example.target_normals, nyu[0].normals).max() < 0.5
    assert frames["0001"].target_source == SUPPLIED and not frames["0002"].example.target_normals.any()


def test_a_full_disk_gets_one_line_and_leaves_no_data_set(capsys):
    layouts.frame_folder(Path("scene"), labelled=True)
    with no_room_beyond(10_000):
        assert main(["folder", "scene", "--out", "built"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "File too large" in line and list(Path().iterdir()) == [Path("scene")]
