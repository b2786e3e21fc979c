import csv
import json
from pathlib import Path

import numpy as np
import pytest

from sphere_normals.cli.main import main
from sphere_normals.evaluation import analysis
from sphere_normals.inference.weights import save_weights
from sphere_normals.io.conventions import encode_normals, to_convention
from tests.disk import no_room_beyond, snapshot
from tests.layouts import DEPTH, NORMALS, K, depth_in, frame_folder, put
from tests.networks import random_weights
from tests.probe import angle_deg, corner

pytestmark = pytest.mark.usefixtures("here")


def evaluate(options, status=0):
    assert main(f"evaluate --data data --out scores {options}".split()) == status
    return json.loads(Path("scores/results.json").read_bytes()) if Path("scores").exists() else None


@pytest.fixture
def two_images():
    """100 pixels at 10°, 900 at 30°, and an image with no target."""
    frame_folder(Path("data"), ["=a", "<b>", "c"])
    Path("theirs").mkdir()
    for stem, pixels, degrees in (("=a", 100, 10), ("<b>", 900, 30), ("c", 0, 0)):
        target = (np.arange(DEPTH.size) < pixels).reshape(120, 160, 1) * np.float32((0, 0, -1))
        put(Path(f"data/target_normals/{stem}.png"), encode_normals(target))
        answer = np.float32((np.sin(np.radians(degrees)), 0, -np.cos(np.radians(degrees))))
        np.save(f"theirs/{stem}.npy", to_convention(np.tile(answer, (60, 80, 1)), "dsine"))


def test_both_poolings_are_named_and_each_image_counts_once(two_images):
    results = evaluate("--predictions theirs --convention dsine")
    normals = results["normals"]
    assert (normals["mean"], normals["median"], normals["under_11.25"]) == pytest.approx((28, 30, 10), abs=0.01)
    assert (normals["per_image"]["mean"], normals["per_image"]["under_11.25"]) == pytest.approx((20, 50), abs=0.01)
    assert (results["frames"], results["frames_without_target"], normals["pixels"]) == (2, 1, 1000)
    with Path("scores/per_image.csv").open() as file:
        assert {row["id"]: row["pixels"] for row in csv.DictReader(file)} == {"'=a": "100", "<b>": "900", "c": ""}


def test_a_missing_prediction_stops_the_run(two_images, capsys):
    Path("theirs/c.npy").unlink()
    assert evaluate("--predictions theirs", status=1) is None and "c.npy" in capsys.readouterr().err


def test_our_weights_score_as_their_saved_predictions_do(predictor):
    frame_folder(Path("data"), ["0"], labelled=True)
    holed = depth_in(1000) * (np.indices(DEPTH.shape)[1] // 20 != 5)
    put(Path("data/depth/0.png"), holed)
    errors = angle_deg(predictor(corner().color, holed / np.float32(1000), K).normals, NORMALS)
    assert main(["predict", "data", "--out", "ours", "--convention", "opengl"]) == 0
    results = evaluate("--against ours")
    for run in (results["normals"], results["against"]["normals"]):
        means = [
            run["mean"],
            run["holes"]["mean"],
            run["foreground"]["mean"],
            run["by_place"][0][5],
            run["by_depth"][6],
        ]
        masks = [DEPTH > 0, holed == 0, NORMALS[..., 0] > 0, (slice(20), slice(134, None)), DEPTH > 2.9995]
        assert means == pytest.approx([errors[mask].mean() for mask in masks], abs=0.01)
    assert results["depth"]["measured"]["mean"] < 0.005 and results["targets"] == {"supplied": 1}
    assert results["objects"] == pytest.approx({"per_image": 1, "coverage": 100 * np.mean(NORMALS[..., 0] > 0)})


def test_the_expected_depth_error_stands_beside_the_real_one(capsys):
    frame_folder(Path("data"), labelled=True)
    hole = np.indices(DEPTH.shape)[1] < 40
    put(Path("data/depth/0.png"), depth_in(1000) * ~hole)
    put(Path("data/depth/1.png"), depth_in(0))
    Path("theirs/expected_depth_error").mkdir(parents=True)
    for stem, expected in {"0": np.where(hole, 0.05, 0.01), "1": np.full(DEPTH.shape, np.inf)}.items():
        put(Path(f"theirs/normals/{stem}.png"), encode_normals(NORMALS))
        put(Path(f"theirs/depth/{stem}.png"), depth_in(1000) + 30)
        np.save(f"theirs/expected_depth_error/{stem}.npy", expected)
    results = evaluate("--predictions theirs --against plane-fit")
    depth = results["depth"]
    expected = [scores["mean_expected_error"] for scores in (depth, depth["holes"], depth["measured"])]
    assert expected == pytest.approx([0.02, 0.05, 0.01]) and "mean_expected_error" not in results["against"]["depth"]
    assert "depth: mean 0.0300" in (printed := capsys.readouterr().out) and "expected mean 0.0200" in printed
    assert "0.0300 m</td><td>0.0200 m</td>" in Path("scores/report.html").read_text("utf-8")


def test_predictions_in_other_axes_get_a_note():
    frame_folder(Path("data"), ["0"], labelled=True)
    put(Path("theirs/normals/0.png"), encode_normals(to_convention(NORMALS, "opengl")))
    assert "--convention=opengl" in evaluate("--predictions theirs")["notes"][0]


def test_targets_fitted_to_the_input_are_marked_and_can_be_refitted(capsys):
    frame_folder(Path("data"), ["0"])
    evaluate("--baseline plane-fit", status=1)
    assert "--targets fitted" in capsys.readouterr().err
    results = evaluate("--baseline plane-fit --targets fitted")
    assert results["normals"]["mean"] < 0.01 and "fitted to the input" in results["notes"][0]

    frame_folder(Path("data"), ["0"], labelled=True)
    put(Path("theirs/normals/0.png"), encode_normals(NORMALS))
    put(
        Path("data/target_normals/0.png"),
        encode_normals(NORMALS + np.random.default_rng(0).normal(0, 0.1, NORMALS.shape)),
    )
    normals = evaluate("--predictions theirs --targets refitted --overwrite")["normals"]
    assert normals["background"]["mean"] < 0.1 and normals["foreground"]["mean"] > 5


@pytest.mark.parametrize(
    ("protocol", "pixels"), [("matterport3d", 320 * 256), ("scannet", 320 * 240), ("nyu_v2", 427 * 561)]
)
def test_protocols_score_their_own_pixels(protocol, pixels):
    frame_folder(Path("data"), ["0"], labelled=True)
    assert evaluate(f"--baseline mean-normal --protocol {protocol}")["normals"]["pixels"] == pixels


def test_a_protocol_may_stretch_frames_that_are_smaller_than_its_grid():
    frame_folder(Path("data"), ["0"], labelled=True)
    assert evaluate("--protocol matterport3d")["normals"]["median"] < 3


def test_the_trivial_predictors_of_the_other_tasks():
    frame_folder(Path("data"), ["0"], labelled=True)
    share = 100 * np.mean(NORMALS[..., 2] < 0)
    assert evaluate("--baseline commonest-class")["segmentation"]["iou"] == pytest.approx(
        {"wall": share, "floor": 0, "chair": 0}
    )
    put(Path("theirs/boundaries/0.png"), np.zeros((120, 160), np.uint8))
    results = evaluate("--baseline canny --against theirs --overwrite")
    assert results["boundaries"]["ods"] > 0.85 and results["against"]["boundaries"]["ods"] == 0
    assert "stronger in Canny" in Path("scores/report.html").read_text("utf-8")


def test_a_bad_frame_is_reported_and_other_files_are_safe():
    frame_folder(Path("data"), labelled=True)
    put(Path("data/target_normals/1.png"), b"junk")
    results = evaluate("--baseline mean-normal", status=1)
    assert results["frames"] == 1 and "1.png" in results["skipped"][0]
    put(Path("scores/results.json"), {"mine": 1})
    assert evaluate("--baseline mean-normal", status=1) == {"mine": 1}


def test_another_evaluation_replaces_the_first_only_on_request_and_whole(two_images, capsys):
    first = evaluate("--predictions theirs --convention dsine")
    assert evaluate("--predictions theirs --convention dsine") == first
    before = snapshot("scores")
    for other in (
        "--baseline mean-normal",
        "--predictions theirs",
        "--predictions theirs --convention dsine --frames 1:",
    ):
        evaluate(other, status=1)
        assert "--overwrite" in capsys.readouterr().err
    with no_room_beyond(len(before[Path("scores/report.html")]) // 2):
        evaluate("--baseline mean-normal --overwrite", status=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert "report.html: cannot be written" in line and snapshot("scores") == before
    assert evaluate("--baseline mean-normal --overwrite")["method"] in Path("scores/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("target_normals", encode_normals(to_convention(NORMALS, "dsine")), "--convention=dsine"),
        ("target_depth", depth_in(5000), "5 times the sensor's"),
    ],
    ids=["axes", "unit"],
)
def test_targets_in_other_axes_or_units_are_refused(capsys, name, content, cause):
    frame_folder(Path("data"), labelled=True)
    put(Path("data", name, "1.png"), content)
    assert evaluate("--baseline plane-fit", status=1) is None and cause in capsys.readouterr().err


def test_each_folder_is_read_in_its_own_convention(capsys):
    frame_folder(Path("data"), ["0"], labelled=True)
    for name in ("dsine", "opengl", "opencv"):
        put(Path(name, "normals/0.png"), encode_normals(to_convention(NORMALS, name)))
    assert main(["predict", "data", "--out", "ours", "--convention", "directx"]) == 0
    for options in (
        "--predictions dsine --convention dsine --against ours",
        "--predictions dsine --convention dsine --against opencv",
        "--predictions dsine --convention dsine --against opengl --against-convention opengl",
        "--against opengl --convention opengl",
    ):
        results = evaluate(f"{options} --overwrite")
        assert results["normals"]["mean"] < 2 and results["against"]["normals"]["mean"] < 2 and not results["notes"]
    assert "--against-convention=opengl" in evaluate("--against opengl --overwrite")["notes"][0]
    evaluate("--predictions ours --convention dsine --overwrite", status=1)
    assert "meta.json says that the normals are directx" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["bundled", "fast", "run"])
def test_weights_and_against_take_the_same_names(name):
    frame_folder(Path("data"), ["0"], labelled=True)
    save_weights(put(Path("run/run.json"), {}).with_name("weights.safetensors"), random_weights("unet-small"))
    results = evaluate(f"--weights {name} --against {name}")
    assert results["against"]["method"] == results["method"] and results["against"]["normals"] == results["normals"]


def test_a_folder_with_the_name_of_bundled_weights_is_not_taken_for_them(capsys):
    frame_folder(Path("data"), ["0"], labelled=True)
    put(Path("sharp/normals/0.png"), encode_normals(NORMALS))
    assert evaluate("--baseline mean-normal --against sharp", status=1) is None and "./sharp" in capsys.readouterr().err
    assert evaluate("--baseline mean-normal --against ./sharp")["against"]["normals"]["mean"] < 0.01


def test_the_panorama_has_the_floor_on_top_and_a_facing_wall_at_minus_90():
    counts = analysis.normal_panorama(np.array([(0, -1, 0), (0, 0, -1), (0, 0, -1)], float))
    assert counts[0].sum() == 1 and counts[22, 22] == 2


def test_the_overlay_is_red_where_an_edge_is_strengthened():
    overlay = analysis.edge_overlay(
        np.array([[1, 0, 0, 0]], bool), np.array([[0.5, 1, 0, 0]]), np.array([[0.5, 0, 1, 0]])
    )
    assert overlay[0].tolist() == [[0, 0, 0], [230, 0, 0], [0, 170, 0], [255, 255, 255]]
