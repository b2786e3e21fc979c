"""The report, in a real browser and as text."""

import re
from pathlib import Path

import numpy as np
import pytest

from sphere_normals.cli.main import main
from sphere_normals.io.conventions import encode_normals
from tests.browser import PHONE, on_laptop_and_phone, page_at
from tests.layouts import DEPTH, depth_in, frame_folder, put

IS_HOLE = np.indices(DEPTH.shape)[1] < 40  # A quarter of the picture.
SMALLEST_TEXT = """nodes => Math.min(...nodes.map(
    node => parseFloat(getComputedStyle(node).fontSize) * (node.getScreenCTM ? Math.hypot(
        node.getScreenCTM().a, node.getScreenCTM().b) : 1)))"""


def tilted(degrees):
    angles = np.radians(degrees) + np.zeros(DEPTH.shape)
    return np.dstack([np.sin(angles), 0 * angles, -np.cos(angles)]).astype(np.float32)


def report(folder, options):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(f"evaluate --data data --out scores --overwrite {options}".split()) == 0
    return folder / "scores" / "report.html"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """`even` is off by 10° everywhere. `<i>$x` is off by 2° where measured and by 14° in holes, so by 5° in all."""
    folder = tmp_path_factory.mktemp("compared")
    frame_folder(folder / "data", ["<b>", "c"])
    for stem in ("<b>", "c"):
        put(folder / f"data/depth/{stem}.png", np.where(IS_HOLE, 0, 2000).astype(np.uint16))
        put(folder / f"data/target_depth/{stem}.png", np.where(IS_HOLE, 3200, 2000).astype(np.uint16))
        put(folder / f"data/target_normals/{stem}.png", encode_normals(tilted(0)))
        put(folder / f"even/normals/{stem}.npy", tilted(10))
        put(folder / f"even/depth/{stem}.png", depth_in(1000))
        put(folder / f"<i>$x/normals/{stem}.npy", tilted(np.where(IS_HOLE, 14, 2)))
    return report(folder, "--predictions even --against <i>$x")


def test_the_verdict_comes_first_and_names_the_winner_its_margin_and_its_losses(compared):
    with page_at(compared.as_uri()) as (page, troubles):
        normals, depth = page.locator(".headline").all_inner_texts()
        assert normals == "Winner: the predictions in <i>$x. Its mean error is 50% lower: 5.00° against 10.00°."
        assert "nothing to compare" in depth
        assert page.locator(".verdicts .best").all_inner_texts() == [
            "5.00°\n50% lower",
            "2.00°\n80% lower",
            "10.00°\n29% lower",
        ]
        losses = page.locator(".losses").inner_text()
        assert "Holes: Mean (14.00° against 10.00°)" in losses and "Measured" not in losses
        assert "At depths from 3 to 3.5 m" in losses and "In 6 of the picture's 36 parts" in losses
        assert page.locator(".losses").bounding_box()["y"] < page.viewport_size["height"]

        table = page.locator("details").first
        explained = ", ".join(table.locator("dt").all_inner_texts())
        assert explained.split(", ") == table.locator("th[scope=col]").all_inner_texts()
        assert table.locator(".best").all_inner_texts()[:4] == ["100.0%", "5.00°", "2.00°", "7.21°"]
        assert any(title.startswith("<b> ") for title in page.locator(".frame h3").all_inner_texts())
        assert not troubles


@on_laptop_and_phone
def test_pictures_have_keys_and_all_is_readable(compared, window):
    with page_at(compared.as_uri(), window) as (page, troubles):
        assert page.evaluate("document.documentElement.scrollWidth") == window["width"]
        assert page.locator("svg text, td, small, .key span").evaluate_all(SMALLEST_TEXT) > 12
        assert page.locator("svg text").count() > 2 * 36

        widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
        assert len(widths) == 2 * 7 and min(widths) > 0
        _, depth, target, *answers = page.locator(".frame").first.locator(".key").all_inner_texts()
        assert "2.00 m" in depth and "no depth" in depth and "left" in target and "no target" in target
        assert all("left" in key for key in answers[::2]) and all("30°" in key for key in answers[1::2])

        table = page.locator(".scrolling").first
        scrolled = table.evaluate("table => (table.scrollLeft = 1000, table.scrollLeft)")
        assert (scrolled > 0) == (window == PHONE)
        assert table.locator("th[scope=row]").first.bounding_box()["x"] == table.bounding_box()["x"]
        assert not troubles


def text_of(page: Path):
    return " ".join(re.sub("<[^>]*>", "", page.read_text("utf-8")).split())


def test_a_method_ties_with_itself_and_keeps_both_its_rows(tmp_path):
    frame_folder(tmp_path / "data", ["0"], labelled=True)
    page = report(tmp_path, "--baseline mean-normal --against mean-normal")
    assert "the mean normal, first against the mean normal, second" in text_of(page) and "A tie" in text_of(page)
    assert 'class="best"' not in page.read_text("utf-8")


def test_higher_scores_win_at_segmentation_and_lost_classes_are_named(tmp_path):
    frame_folder(tmp_path / "data", ["0"], labelled=True)
    put(tmp_path / "data/labels/0.png", np.where(IS_HOLE, 2, 1).astype(np.uint8))
    put(tmp_path / "floors/labels/0.png", np.full(DEPTH.shape, 2, np.uint8))
    text = text_of(report(tmp_path, "--baseline commonest-class --against floors"))
    assert "Winner: the commonest class. Its mean IoU is 25.0 points higher" in text and "IoU of floor" in text
