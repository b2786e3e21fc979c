"""A local page on which to turn the raw and the completed surface, side by side."""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np
import viser
from jaxtyping import Float

from sphere_normals.captures.capture import Capture
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.frames.prediction import Maps, Prediction
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.fitting import back_project
from sphere_normals.geometry.planes import fit_planes, invert
from sphere_normals.inference.protocol import AnyPredictor
from sphere_normals.io.images import resize_nearest
from sphere_normals.outputs import pictures
from sphere_normals.outputs.config import MAX_ERROR_DEG
from sphere_normals.outputs.surfaces import is_sure

_LOOPBACK = "127.0.0.1"
_SIDE = 640  # Of the grid that is shown. A browser turns so many points smoothly.
_BACK = 1.0  # How far behind the camera the eye starts, in median depths.
_APART = 1.15  # Between the two surfaces' middles, in their widths, which leaves a gap.
_KEPT_FRAMES = 8  # So that stepping back and forth is instant.


class _Shown(NamedTuple):
    """A frame, on the grid that is shown."""

    camera: Camera
    middle: float  # The median depth.
    raw_depth: Float[np.ndarray, "h w"]
    raw_normals: Float[np.ndarray, "h w 3"]
    result: Prediction
    paints: dict[str, pictures.Picture]  # The colourings that both surfaces share.


def _shown(frame: Frame, maps: Maps) -> _Shown:
    shape = maps["depth"].shape
    size = pictures.panel_size(shape, side=min(_SIDE, max(shape)))
    small = {name: resize_nearest(x.astype(np.float32), *size) if x.ndim else x for name, x in maps.items()}
    own_rays = frame.camera.resized(*frame.depth.shape[::-1]).rays()
    raw_normals = np.asarray(fit_planes(invert(frame.depth), own_rays, 1).normal.stack())
    color = pictures.normals_picture(maps["normals"]) if frame.color is None else frame.color
    paints = {
        "image": resize_nearest(color, *size),
        "expected error": pictures.error_picture(small["expected_error_deg"]),
    }
    if not np.isnan(small.get("expected_depth_error", np.nan)).all():
        paints["expected depth error"] = pictures.depth_error_picture(small["expected_depth_error"], small["depth"])
    return _Shown(
        camera=frame.camera.resized(*size),
        middle=frame.median_depth or 1.0,
        raw_depth=resize_nearest(frame.depth, *size),
        raw_normals=resize_nearest(raw_normals, *size),
        result=Prediction(**small),
        paints=paints,
    )


class Viewer:
    """Serves until `server.stop()`. Only this machine can reach it."""

    def __init__(self, predictor: AnyPredictor, capture: Capture, port: int = 8080) -> None:
        if predictor.task != "rgbd":
            raise InputError(f"{predictor.weights.name}: a colour-only network gives no surface to view")
        self._predictor, self._capture, self._lock = predictor, capture, threading.Lock()
        self._shown = functools.lru_cache(_KEPT_FRAMES)(self._predict)
        first = self._shown(0)  # A fault in the files should stop the command, not show up on the page.
        self.server = viser.ViserServer(_LOOPBACK, port, label="sphere-normals", verbose=False)
        self._add_controls(("normal", *first.paints))
        self.server.scene.set_up_direction("-y")
        eye = self.server.initial_camera
        eye.position, eye.look_at = (0, 0, -_BACK * first.middle), (0, 0, first.middle)
        eye.up, eye.fov = (0, -1, 0), 0.9
        self._draw()

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server.get_port()}"

    def _add_controls(self, colorings: tuple[str, ...]) -> None:
        gui, count = self.server.gui, len(self._capture)
        gui.configure_theme(show_logo=False, show_share_button=False, dark_mode=True)
        self._title: Any = gui.add_text("Frame", "", disabled=True)
        self._frame = gui.add_slider("Number", min=0, max=max(count - 1, 1), step=1, initial_value=0, visible=count > 1)
        self._coloring = gui.add_dropdown("Colour by", colorings)
        self._limit = gui.add_slider(
            "Fill up to, °", min=0, max=90, step=1, initial_value=MAX_ERROR_DEG, hint="Of expected error"
        )
        for control in (self._frame, self._coloring, self._limit):
            control.on_update(lambda _: self._draw())

    def _predict(self, index: int) -> _Shown:
        frame = self._capture[index]
        return _shown(frame, self._predictor.maps(frame.color, frame.sensed_depth, frame.camera))

    def _draw(self) -> None:
        with self._lock:
            try:
                shown = self._shown(self._frame.value)
            except InputError as fault:
                self._title.value = str(fault)
                return
            self._title.value = self._capture.shots[self._frame.value].stem
            result: Any = shown.result
            self._draw_surface("raw", -1, shown, shown.raw_depth, shown.raw_normals)
            self._draw_surface("completed", 1, shown, result.depth * is_sure(result, self._limit.value), result.normals)

    def _draw_surface(self, name: str, side: int, shown: _Shown, depth: np.ndarray, normals: np.ndarray) -> None:
        """Each is swung to its `side` about the eye, so that both are first seen from the same direction."""
        camera, middle = shown.camera, shown.middle
        focal = float(camera.matrix[0, 0])
        swing = _APART * side * np.arctan(camera.width / 2 / focal / (1 + _BACK))
        paints = shown.paints | {"normal": pictures.normals_picture(normals)}
        pixel = middle / focal  # Its size in metres.
        self.server.scene.add_point_cloud(
            f"/{name}",
            np.asarray(back_project(depth, camera))[depth > 0],
            paints[self._coloring.value][depth > 0],
            point_size=2 * pixel,
            precision="float32",
            position=_BACK * middle * np.array([np.sin(swing), 0, np.cos(swing) - 1]),
            wxyz=(np.cos(swing / 2), 0, np.sin(swing / 2), 0),
        )
        self.server.scene.add_label(f"/{name}/title", name, position=(0, -0.65 * pixel * camera.height, middle))
