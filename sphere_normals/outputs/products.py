"""Every file that `predict` can write. Each product has a subfolder of its name."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_normals.frames.frame import Frame
from sphere_normals.frames.prediction import Maps, Prediction
from sphere_normals.geometry.surface import Surface
from sphere_normals.io.conventions import encode_normals, to_convention
from sphere_normals.io.images import as_millimetres
from sphere_normals.outputs import pictures, priors
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.pinhole import PinholeView, undistorted
from sphere_normals.outputs.surfaces import encode_glb, encode_ply, is_sure, surface_of

type Content = np.ndarray | bytes  # An array becomes PNG or .npy, by its file's suffix.
type Make = Callable[[Predicted], Content | None]  # None if this frame has nothing to put in the file.


@dataclass(frozen=True)
class Predicted:
    """A frame with the network's answer, from which each file is made."""

    frame: Frame
    maps: Maps
    options: WriteOptions

    @property
    def result(self) -> Prediction:
        return Prediction(**self.maps)

    @property
    def normals(self) -> np.ndarray:
        """In the convention that was asked for."""
        return to_convention(self.maps["normals"], self.options.convention)

    @functools.cached_property
    def pinhole(self) -> PinholeView:
        sure = is_sure(self.result, self.options.max_error_deg)
        view = PinholeView(np.asarray(self.frame.color), self.maps["normals"], self.maps["depth"], sure)
        return undistorted(view, self.frame.camera)

    def surface(self, mesh: bool) -> Surface:
        frame = self.frame
        limit = self.options.max_error_deg
        return surface_of(
            self.result, frame.camera, frame.color, frame.world_from_camera, mesh=mesh, max_error_deg=limit
        )


class Product(NamedTuple):
    meaning: str
    files: dict[str, Make]  # By a path with {stem}, {flat} or {number} in it.
    always: bool = False  # Else only on request.
    in_world: bool = False  # In a capture with poses, only for the frames that have one.
    needs_depth: bool = False  # Without a measurement there is no scale, and so no surface.
    scene: Callable[[Path, Sequence[priors.PosedView]], dict[str, bytes]] | None = None  # Priors' files of all frames.


def _array(key: str) -> dict[str, Make]:
    return {"{stem}.npy": lambda one: one.maps[key]}


def _picture(make: Make) -> dict[str, Make]:
    return {"{stem}.png": make}


def _expected_depth_error(one: Predicted) -> np.ndarray | None:
    """Weights that have no such estimate give NaN."""
    metres = one.maps["expected_depth_error"]
    return None if np.isnan(metres).all() else metres


def _glb(one: Predicted) -> bytes | None:
    surface = one.surface(mesh=True)
    return encode_glb(surface, upright=one.frame.world_from_camera is None) if len(surface.points) else None


def _task_preview(task: str) -> Product:
    def picture(one: Predicted) -> np.ndarray:
        answer = pictures.task_picture(task, one.maps[task])
        return pictures.side_by_side({"colour": np.asarray(one.frame.color), task: answer})

    return Product("a picture", _picture(picture))


_NORMALS = {
    "normals": Product("float32 unit vectors, (H, W, 3)", {"{stem}.npy": lambda one: one.normals}, always=True),
    "normal_map": Product("16-bit (normal + 1) / 2", _picture(lambda one: encode_normals(one.normals))),
}
_RGBD = _NORMALS | {
    "depth": Product(
        "uint16 millimetres; 0 if unknown", _picture(lambda one: as_millimetres(one.maps["depth"])), always=True
    ),
    "expected_error": Product("float32 degrees", _array("expected_error_deg"), always=True),
    "expected_depth_error": Product("float32 metres", {"{stem}.npy": _expected_depth_error}, always=True),
    "preview": Product(
        "a picture", _picture(lambda one: pictures.preview(one.frame.color, one.frame.depth, one.result))
    ),
    "float_depth": Product("float32 metres", _array("depth")),
    "confidence": Product("float32, 0 to 1", _array("confidence")),
    "measured": Product("255 where the sensor had a value", _picture(lambda one: one.maps["measured"] * np.uint8(255))),
    "points": Product(
        "metres, in the world's frame if there are poses, else in the camera's (opencv)",
        {"{stem}.ply": lambda one: encode_ply(one.surface(mesh=False))},
        needs_depth=True,
        in_world=True,
    ),
    "mesh": Product(
        "metres, in the world's frame if there are poses, else in the camera's (opengl)",
        {"{stem}.glb": _glb},
        needs_depth=True,
        in_world=True,
    ),
    "dn_splatter": Product(
        "a nerfstudio data set of pinhole views, with normals in dn-splatter's omnidata format",
        {
            priors.DN_IMAGE: lambda one: one.pinhole.color,
            priors.DN_NORMALS: lambda one: encode_normals(one.pinhole.normals, np.uint8),
            priors.DN_DEPTH: lambda one: as_millimetres(one.pinhole.depth * one.pinhole.sure),
        },
        in_world=True,
        scene=priors.dn_splatter_scene,
    ),
    "monosdf": Product(
        "a MonoSDF scene of pinhole views: normals (3, H, W) from 0 to 1, and depth in metres / 100",
        {
            "{number:06}_rgb.png": lambda one: one.pinhole.color,
            "{number:06}_normal.npy": lambda one: priors.monosdf_normals(one.pinhole),
            "{number:06}_depth.npy": lambda one: priors.monosdf_depth(one.pinhole),
        },
        in_world=True,
        needs_depth=True,
        scene=priors.monosdf_scene,
    ),
}
PRODUCTS = {  # By the predictor's task.
    "rgbd": _RGBD,
    "normals": _NORMALS | {"preview": _task_preview("normals")},
    "segmentation": {
        "labels": Product("NYUv2's classes, 1 to 40", _picture(lambda one: one.maps["segmentation"]), always=True),
        "preview": _task_preview("segmentation"),
    },
    "boundaries": {
        "boundaries": Product(
            "the chance of a boundary, 0 to 255",
            _picture(lambda one: np.round(255 * one.maps["boundaries"]).astype(np.uint8)),
            always=True,
        ),
        "preview": _task_preview("boundaries"),
    },
}
