import socket

import cv2
import numpy as np
import psutil

import sphere_normals as sn
from sphere_normals.jobs.view import Viewer
from tests import layouts
from tests.browser import page_at


def wait_for_colour(page, colour):
    """Until the colour fills a good part of both halves of the scene."""
    for _ in range(60):
        picture = cv2.imdecode(np.frombuffer(page.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
        if min(half.sum() for half in np.hsplit(np.abs(picture - colour).max(-1) < 30, 2)) > 1500:
            return True
        page.wait_for_timeout(250)
    return False


def test_both_surfaces_show_in_a_browser_and_change_their_colours(predictor, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    viewer = Viewer(predictor, sn.open_capture(layouts.frame_folder(tmp_path)), port)
    try:
        listening = [one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"]
        assert {address.ip for address in listening if address.port == viewer.server.get_port()} == {"127.0.0.1"}
        with page_at(viewer.url) as (page, troubles):
            assert wait_for_colour(page, (128, 255, 128))  # The floor's normal.
            page.locator("input[role=combobox][value=normal]").click()
            page.get_by_role("option", name="image").click()
            assert wait_for_colour(page, layouts.COLOR[-1, -1])
            assert not troubles
    finally:
        viewer.server.stop()
