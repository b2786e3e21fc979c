"""A capture's frames as scenes: the sensor's surface beside the completed one, seen from where the sensor was."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.upright import world_up
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Frame
from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import fit_planes, invert
from sphere_normals.geometry.surface import grid_points
from sphere_normals.inference.protocol import AnyPredictor
from sphere_normals.io.images import resize_nearest, resize_smooth
from sphere_normals.jobs.view.framing import TOP_OF_PICTURE, Turn, Uprightness, framing_of, upright_eye
from sphere_normals.jobs.view.scene import SHADED_KEY, Paint, Panel, Scene, Subject
from sphere_normals.outputs import keys, pictures
from sphere_normals.outputs.keys import Key, Swatch
from sphere_normals.outputs.pictures import Picture

_SIDE = 640  # Of the finest grid that is shown. A browser turns so many points smoothly.
_KEPT_FRAMES = 8  # So that stepping back and forth is instant.
_MEASURED = Swatch((145, 191, 219), "measured")
_FILLED = Swatch((252, 141, 89), "filled in")
_NO_ERROR_KEY = Key("The sensor gives no expected error")


class _Grid(NamedTuple):
    """A surface on the grid that is shown. Its normals are in the eye's axes."""

    camera: Camera
    depth: Float[np.ndarray, "h w"]
    normals: Float[np.ndarray, "h w 3"]
    measured: Bool[np.ndarray, "h w"]


class _Painting(NamedTuple):
    picture: Picture
    key: Key


def _shown_size(image: np.ndarray) -> tuple[int, int]:
    return pictures.panel_size(image.shape, side=min(_SIDE, max(image.shape[:2])))


def _raw_grid(frame: Frame, eye_from_camera: Turn) -> _Grid:
    """From the sensor's depth alone. Each normal is that of a plane through the pixel's nearest neighbours."""
    size = _shown_size(frame.depth)
    rays = frame.camera.for_shape(frame.depth.shape).rays()
    normals = np.asarray(fit_planes(invert(frame.depth), rays, radius=1).normal.stack())
    depth = resize_nearest(frame.depth, *size)
    return _Grid(frame.camera.resized(*size), depth, resize_nearest(normals, *size) @ eye_from_camera.T, depth > 0)


def _shown_maps(maps: Maps) -> Maps:
    size = _shown_size(maps["depth"])
    return {name: resize_nearest(image.astype(np.float32), *size) for name, image in maps.items() if image.ndim}


def _completed_grid(maps: Maps, camera: Camera, eye_from_camera: Turn) -> _Grid:
    depth = maps["depth"]
    return _Grid(camera.for_shape(depth.shape), depth, maps["normals"] @ eye_from_camera.T, maps["measured"] > 0)


def _own_paintings(grid: _Grid, color: Picture | None, near: float, far: float) -> dict[str, _Painting]:
    """Those that need nothing but the surface itself and the camera's picture."""
    origins = np.where(grid.measured[..., None], _MEASURED.color, _FILLED.color).astype(np.uint8)
    paintings = {
        "normals": _Painting(pictures.normals_picture(grid.normals), keys.normals_key()),
        "shape": _Painting(pictures.shaded_picture(grid.normals), SHADED_KEY),
        "depth": _Painting(pictures.depth_picture(grid.depth, near, far), keys.depth_key(near, far)),
        "measured or filled in": _Painting(origins, Key(swatches=(_MEASURED, _FILLED))),
    }
    if color is not None:
        paintings["image"] = _Painting(resize_smooth(color, *grid.camera.size), Key("As the camera saw it"))
    return paintings


def _error_paintings(maps: Maps) -> dict[str, _Painting]:
    angles = pictures.error_picture(maps["expected_error_deg"])
    paintings = {"expected normal error": _Painting(angles, keys.error_key())}
    if not np.isnan(maps["expected_depth_error"]).all():  # Older weights have none.
        shares = pictures.depth_error_picture(maps["expected_depth_error"], maps["depth"])
        paintings["expected depth error"] = _Painting(shares, keys.depth_error_key())
    return paintings


def _panel(name: str, about: str, grid: _Grid, paintings: dict[str, _Painting], eye_from_camera: Turn) -> Panel:
    has_depth = grid.depth > 0
    points = grid_points(grid.depth, grid.camera)[has_depth] @ eye_from_camera.T
    focal = min(grid.camera.matrix[0, 0], grid.camera.matrix[1, 1])
    return Panel(
        name,
        about,
        points.astype(np.float32),
        {coloring: Paint(picture[has_depth], key) for coloring, (picture, key) in paintings.items()},
        widths=(grid.depth[has_depth] / focal).astype(np.float32),
        pixels=grid.depth.size,
    )


def _panels(frame: Frame, maps: Maps, eye_from_camera: Turn) -> list[Panel]:
    raw = _raw_grid(frame, eye_from_camera)
    completed = _completed_grid(maps, frame.camera, eye_from_camera)
    near, far = pictures.depth_range(frame.depth)

    errors = _error_paintings(maps)
    no_errors = dict.fromkeys(errors, _Painting(pictures.shaded_picture(raw.normals), _NO_ERROR_KEY))
    raw_paintings = _own_paintings(raw, frame.color, near, far) | no_errors
    completed_paintings = _own_paintings(completed, frame.color, near, far) | errors

    raw_panel = _panel("Raw", "by the sensor", raw, raw_paintings, eye_from_camera)
    completed_panel = _panel("Completed", "by the network", completed, completed_paintings, eye_from_camera)
    return [raw_panel, completed_panel._replace(errors_deg=maps["expected_error_deg"][completed.depth > 0])]


def frame_scene(frame: Frame, maps: Maps, up: Uprightness) -> Scene:
    eye_from_camera = upright_eye(up)
    maps = _shown_maps(maps)
    camera = frame.camera.for_shape(maps["depth"].shape)
    rays = grid_points(np.ones_like(maps["depth"]), camera).reshape(-1, 3)
    return Scene(
        frame.stem,
        [f"assumed: {note}" for note in frame.assumed],
        _panels(frame, maps, eye_from_camera),
        framing_of(rays @ eye_from_camera.T, float(frame.median_depth), eye_from_camera @ up.now),
    )


def _uprightness(capture: Capture, index: int) -> Uprightness:
    shot = capture.shots[index]
    if shot.world_from_camera is None:
        return Uprightness(TOP_OF_PICTURE, TOP_OF_PICTURE)
    if not capture.one_world:  # In a tree of captures, each folder has a world of its own.
        folder = shot.stem.rpartition("/")[0]
        capture = capture.with_shots(other for other in capture.shots if other.stem.rpartition("/")[0] == folder)
    up = world_up(capture)
    poses = np.stack([other.world_from_camera for other in capture.shots if other.world_from_camera is not None])
    return Uprightness(now=up @ shot.world_from_camera[:3, :3], usually=up @ poses[:, :3, :3].mean(0))


def capture_subject(predictor: AnyPredictor, capture: Capture, title: str) -> Subject:
    """Each frame is read and predicted when the page first asks for it."""
    if predictor.task != "rgbd":
        raise InputError(f"{predictor.weights.name}: a colour-only network gives no surface to view")

    @functools.lru_cache(_KEPT_FRAMES)
    def scene(index: int) -> Scene:
        frame = capture[index]
        if not frame.depth.any():
            raise InputError(f"{frame.stem}: the sensor measured no depth in this frame, so it has no surface")
        maps = predictor.maps(frame.color, frame.sensed_depth, frame.camera)
        return frame_scene(frame, maps, _uprightness(capture, index))

    if len(capture) == 1:
        scene(0)  # With nothing else to show, its fault should stop the command.
    notes = [*(f"note: {note}" for note in capture.notes), *(f"error: {fault}" for fault in capture.faults)]
    return Subject(title, len(capture), scene, notes)
