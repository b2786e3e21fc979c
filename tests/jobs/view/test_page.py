"""The viewer in a real browser."""

import numpy as np
import pytest

from sphere_normals.jobs.view.meshes import mesh_subject
from tests.browser import PHONE, on_laptop_and_phone
from tests.jobs.view.viewing import (
    GREEN,
    IS_FLOOR,
    RED,
    extent,
    go_to,
    has,
    is_drawn,
    panels,
    subject_of,
    tower,
    viewing,
)
from tests.layouts import COLOR, DEPTH, K, depth_in, put

FACES_UP, FACES_THE_CAMERA = (128, 255, 128), (128, 128, 255)
NO_ERROR, LARGE_ERROR = (69, 117, 180), (215, 48, 39)
IS_HOLE = np.indices(DEPTH.shape)[1] // 40 == 2


def capture(folder, *depths):
    put(folder / "intrinsics.txt", K)
    for number, depth in enumerate(depths):
        put(folder / f"color/{number}.png", COLOR)
        put(folder / f"depth/{number}.png", depth)
    return folder


@on_laptop_and_phone
def test_each_frame_fits_the_window_apart_and_named(tmp_path, window):
    folder = capture(tmp_path / "a <b> & c", depth_in(1000), depth_in(9000))
    with viewing(subject_of(folder), window) as page:
        assert page.title() == "a <b> & c" and page.locator("h1").inner_text() == "a <b> & c 0"
        assert page.locator("h2").all_inner_texts() == ["Raw", "Completed"]
        assert "assumed: depth is in millimetres" in page.locator("footer").inner_text()
        parts = [part.bounding_box() for part in page.locator("header, figure, footer").all()]
        covered = np.zeros((window["height"], window["width"]), int)
        for x, y, width, height in (map(int, box.values()) for box in parts):
            assert x + width <= window["width"] and y + height <= window["height"]
            covered[y : y + height, x : x + width] += 1
        assert covered.max() == 1
        for number in (0, 1):
            go_to(page, number)
            assert [extent(panel).max() for panel in panels(page)] == pytest.approx([0.95, 0.95], abs=0.03)


def test_each_colouring_has_a_key_and_the_raw_surface_is_the_sensors_own(tmp_path):
    flat = np.full(DEPTH.shape, 2000, np.uint16)  # The predictor answers with a floor that the sensor did not see.
    with viewing(subject_of(capture(tmp_path, flat))) as page:
        raw, completed = panels(page)
        assert has(raw, FACES_THE_CAMERA)[is_drawn(raw)].mean() > 0.95 and has(completed, FACES_UP).mean() > 0.1

        keys = {}
        for name in page.locator("option").all_inner_texts():
            page.get_by_label("Colour by").select_option(name)
            keys[name] = page.locator(".key").all_inner_texts()
        assert len(keys) == 7 and all(raw and completed for raw, completed in keys.values())
        assert "2.00 m" in keys["depth"][0] and "30°" in keys["expected normal error"][1]

        for name in ("expected normal error", "expected depth error"):
            page.get_by_label("Colour by").select_option(name)
            raw, completed = panels(page)
            assert has(completed, NO_ERROR).mean() > 0.1 and has(completed, LARGE_ERROR).mean() > 0.1
            assert np.ptp(raw[is_drawn(raw)], axis=-1).max() == 0
            ramp = page.locator(".scale i").get_attribute("style")
            assert "90deg, #4575b4," in ramp and ramp.endswith("#d73027)")


def test_the_limit_hides_unsure_points_even_if_they_were_measured(tmp_path):
    with viewing(subject_of(capture(tmp_path, depth_in(1000) * ~IS_HOLE))) as page:
        raw, whole = (is_drawn(panel).sum() for panel in panels(page))
        assert raw / whole == pytest.approx(0.75, abs=0.02)
        for limit, share in ((29, 1 - IS_FLOOR.mean()), (0, 0)):
            page.get_by_label("Hide completed points").fill(str(limit))
            drawn = [is_drawn(panel).sum() for panel in panels(page)]
            assert drawn[0] == raw and drawn[1] / whole == pytest.approx(share, abs=0.02)
            assert f" {int(100 * share)}% of the pixels" in page.locator(".about").last.inner_text()


def test_what_cannot_be_shown_gives_an_empty_scene_and_the_reason(tmp_path, capfd):
    folder = capture(tmp_path / "<i>", depth_in(1000), depth_in(1000), depth_in(0))
    put(folder / "depth/1.png", (folder / "depth/1.png").read_bytes()[:200])
    with viewing(subject_of(folder)) as page:
        for number, reason in {
            1: "<i>/depth/1.png",
            2: "measured no depth",
            3: "from 0 to 2",
            -1: "no frame -1",
        }.items():
            go_to(page, number)
            assert reason in page.get_by_role("alert").inner_text() and not page.locator("canvas:visible").count()
        go_to(page, 0)
        assert page.locator("#reason").is_hidden() and all(is_drawn(panel).any() for panel in panels(page))
    assert "Traceback" not in capfd.readouterr().err


def test_a_phone_in_portrait_is_upright_and_both_surfaces_move_together(tmp_path):
    """The capture says that x is up, which makes the probe's left wall the floor."""
    put(capture(tmp_path, depth_in(1000)) / "pose/0.txt", np.eye(4))
    with viewing(subject_of(tmp_path, up=(1, 0, 0))) as page:
        first = panels(page)
        height, width = extent(first[1]) * first[1].shape[:2]
        assert height > 1.2 * width and np.argwhere(has(first[1], FACES_UP))[:, 0].min() > len(first[1]) / 2

        page.mouse.move(300, 300)
        page.mouse.down()
        page.mouse.move(380, 320)
        page.mouse.up()
        raw, completed = map(is_drawn, panels(page))
        assert np.mean(raw != is_drawn(first[0])) > 0.05 and np.mean(raw != completed) < 0.01
        page.get_by_role("button", name="Reset view").click()
        assert np.array_equal(panels(page)[1], first[1])
        page.mouse.move(300, 300)
        page.mouse.wheel(0, 400)
        assert is_drawn(panels(page)[1]).sum() < 0.6 * is_drawn(first[1]).sum()


def test_a_mesh_stands_upright_in_its_own_colours(tmp_path):
    path = put(tmp_path / "tower.glb", tower(up=(0, 1, 0)).export(file_type="glb"))
    with viewing(mesh_subject(path), PHONE) as page:
        (panel,) = panels(page)
        top, foot = (np.argwhere(has(panel, color, 50))[:, 0] for color in (RED, GREEN))
        assert top.max() < foot.min() and extent(panel).max() > 0.9
        assert len(top) > 5 * len(foot) / 2  # The red lid is seen, and not the inside of the green base.
        assert page.title() == "tower.glb" and not page.locator("input:visible").count()
