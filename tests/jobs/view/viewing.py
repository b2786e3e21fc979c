"""What the viewer's tests share: a predictor that compiles nothing, a running viewer, and its panels' pixels."""

import contextlib
import threading
from dataclasses import replace

import cv2
import numpy as np
import trimesh

import sphere_normals as sn
from sphere_normals.jobs.view.frames import capture_subject
from sphere_normals.jobs.view.server import Viewer
from tests.browser import LAPTOP, page_at
from tests.layouts import DEPTH, NORMALS

IS_FLOOR = NORMALS[..., 1] < 0
RED, GREEN = (255, 0, 0), (0, 255, 0)


class KnowsTheProbe:
    """Answers with the probe's surface at the frame's scale. It is sure of the walls, and not of the floor."""

    task = "rgbd"

    def maps(self, color, depth, camera):
        exact = DEPTH * np.median((depth / DEPTH)[depth > 0])
        errors = np.where(IS_FLOOR, 30.0, 0.1)
        return {
            "normals": NORMALS,
            "depth": exact,
            "measured": depth > 0,
            "expected_error_deg": errors,
            "expected_depth_error": exact * errors / 600,
        }


def subject_of(folder, up=None):
    capture = sn.open_capture(folder, options=sn.ReadOptions(checks=False))
    return capture_subject(KnowsTheProbe(), replace(capture, up=up), folder.name)


def tower(up):
    """A box that is three times as tall as it is wide, red at the top and green at the foot."""
    box = trimesh.creation.box((1, 1, 3))
    box.visual.vertex_colors = np.where(box.vertices[:, 2:] > 0, RED, GREEN).astype(np.uint8)
    return box.apply_transform(trimesh.geometry.align_vectors((0, 0, 1), up)).apply_translation((50, -20, 7))


def ply_of(mesh, comment=""):
    return mesh.export(file_type="ply").replace(b"element vertex", f"comment {comment}\nelement vertex".encode())


@contextlib.contextmanager
def serving(subject, port=0):
    with Viewer(subject, port) as viewer:
        threading.Thread(target=viewer.serve_forever, args=(0.01,)).start()
        try:
            yield viewer
        finally:
            viewer.shutdown()


@contextlib.contextmanager
def viewing(subject, window=LAPTOP):
    with serving(subject) as viewer, page_at(viewer.url, window) as (page, troubles):
        settle(page)
        yield page
        assert not troubles


def settle(page):
    page.wait_for_selector("main[aria-busy=false]")
    page.evaluate("new Promise(requestAnimationFrame)")


def go_to(page, number):
    page.get_by_label("Frame", exact=True).fill(str(number))
    settle(page)


def panels(page):
    """The pixels of each canvas, as the user sees them."""
    settle(page)
    screen = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
    boxes = [map(round, canvas.bounding_box().values()) for canvas in page.locator("canvas:visible").all()]
    return [screen[y : y + height, x : x + width] for x, y, width, height in boxes]


def has(picture, color, tolerance=12):
    return np.abs(picture - color).max(-1) < tolerance


def is_drawn(picture):
    """The background is darker than any colouring."""
    return picture.max(-1) > 70


def extent(picture):
    """The shares of the height and the width that the surface spans; None if it touches an edge."""
    places = np.argwhere(is_drawn(picture))
    first, last = places.min(0), places.max(0) + 1
    return (last - first) / picture.shape[:2] if (first > 0).all() and (last < picture.shape[:2]).all() else None
