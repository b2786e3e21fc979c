"""A local page on which to turn the raw and the completed surface, side by side."""

import functools
import threading
from typing import Any

import numpy as np
import viser

from sphere_normals.captures.capture import Capture
from sphere_normals.errors import InputError
from sphere_normals.frames.prediction import Prediction
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.planes import fit_planes, invert
from sphere_normals.inference.protocol import AnyPredictor
from sphere_normals.io.images import resize_nearest
from sphere_normals.outputs import pictures
from sphere_normals.outputs.config import MAX_ERROR_DEG
from sphere_normals.outputs.surfaces import is_sure

_LOOPBACK = "127.0.0.1"
_SIDE = 640  # Of the grid that is shown.
_BACK = 1.0  # How far behind the camera the eye starts, in median depths.
_COLORINGS = ("image", "normal", "expected error")


class Viewer:
    """Serves until `server.stop()`. Only this machine can reach it."""

    def __init__(self, predictor: AnyPredictor, capture: Capture, port: int = 8080) -> None:
        if predictor.task != "rgbd":
            raise InputError(f"{predictor.weights.name}: a colour-only network gives no surface to view")
        self._predictor, self._capture, self._lock = predictor, capture, threading.Lock()
        self._surfaces = functools.lru_cache(8)(self._predict)
        self._surfaces(0)  # A fault in the files should stop the command, not show up on the page.
        self.server = viser.ViserServer(_LOOPBACK, port, label="sphere-normals", verbose=False)
        gui = self.server.gui
        gui.configure_theme(show_logo=False, show_share_button=False, dark_mode=True)
        self.server.scene.set_up_direction("-y")
        self._title: Any = gui.add_text("Frame", "", disabled=True)
        last = max(len(capture) - 1, 1)
        self._frame = gui.add_slider("Number", min=0, max=last, step=1, initial_value=0, visible=len(capture) > 1)
        self._coloring = gui.add_dropdown("Colour by", _COLORINGS, initial_value="normal")
        self._limit = gui.add_slider(
            "Fill up to, °", min=0, max=90, step=1, initial_value=MAX_ERROR_DEG, hint="Of expected error"
        )
        for control in (self._frame, self._coloring, self._limit):
            control.on_update(lambda _: self._draw())
        self._draw()
        middle = self._surfaces(0)["middle"]
        self.server.initial_camera.position, self.server.initial_camera.look_at = (
            (0, 0, -_BACK * middle),
            (0, 0, middle),
        )
        self.server.initial_camera.up, self.server.initial_camera.fov = (0, -1, 0), 0.9

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server.get_port()}"

    def _predict(self, index: int) -> dict[str, Any]:
        frame = self._capture[index]
        result = Prediction(**self._predictor.maps(frame.color, frame.depth, frame.camera))
        size = pictures.panel_size(result.depth.shape, side=min(_SIDE, max(result.depth.shape)))
        camera, own = frame.camera.resized(*size), frame.camera.resized(*frame.depth.shape[::-1])
        images = result._asdict() | {
            "raw": frame.depth,
            "raw_normals": np.asarray(fit_planes(invert(frame.depth), own.rays(), 1).normal.stack()),
            "color": pictures.normals_picture(np.asarray(result.normals)) if frame.color is None else frame.color,
        }
        shown = {name: resize_nearest(x, *size) for name, x in images.items() if x.ndim > 1 and x.dtype != bool}
        small = result._replace(confidence=shown["confidence"], expected_error_deg=shown["expected_error_deg"])
        return shown | {"result": small, "camera": camera, "middle": frame.median_depth or 1.0}

    def _draw(self) -> None:
        with self._lock:
            try:
                shown = self._surfaces(self._frame.value)
            except InputError as fault:
                self._title.value = str(fault)
                return
            self._title.value, camera, middle = (
                self._capture.shots[self._frame.value].stem,
                shown["camera"],
                shown["middle"],
            )
            pixel = middle / float(camera.matrix[0, 0])
            sure = shown["depth"] * is_sure(shown["result"], self._limit.value)
            for name, depth, normals, side in (
                ("raw", shown["raw"], "raw_normals", -1),
                ("completed", sure, "normals", 1),
            ):
                paints = (
                    shown["color"],
                    pictures.normals_picture(shown[normals]),
                    pictures.error_picture(shown["expected_error_deg"]),
                )
                # Each is swung aside about the eye, so that both are first seen from the same direction.
                swing = 1.15 * side * np.arctan(camera.width / 2 / camera.matrix[0, 0] / (1 + _BACK))
                place = _BACK * middle * np.array([np.sin(swing), 0, np.cos(swing) - 1])
                colors, turn = (
                    paints[_COLORINGS.index(self._coloring.value)],
                    (np.cos(swing / 2), 0, np.sin(swing / 2), 0),
                )
                points = np.asarray(back_project(depth, camera))[depth > 0]
                self.server.scene.add_point_cloud(
                    f"/{name}",
                    points,
                    colors[depth > 0],
                    point_size=2 * pixel,
                    precision="float32",
                    position=place,
                    wxyz=turn,
                )
                self.server.scene.add_label(f"/{name}/title", name, position=(0, -0.65 * pixel * camera.height, middle))
