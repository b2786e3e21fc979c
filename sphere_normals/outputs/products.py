"""Every file that `predict` can write for a frame."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.frames.frame import Frame
from sphere_normals.geometry.surface import Surface
from sphere_normals.io.conventions import encode_normals, to_convention
from sphere_normals.io.images import as_millimetres
from sphere_normals.outputs import pictures
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.surfaces import encode_glb, encode_ply, is_sure, surface_of


class Done(NamedTuple):
    frame: Frame
    result: Any  # A `Prediction`, or a colour-only network's one array.
    options: WriteOptions

    @property
    def normals(self) -> np.ndarray:
        return to_convention(getattr(self.result, "normals", self.result), self.options.convention)

    def surface(self, mesh: bool) -> Surface:
        frame, limit = self.frame, self.options.max_error_deg
        return surface_of(
            self.result, frame.camera, frame.color, frame.world_from_camera, mesh=mesh, max_error_deg=limit
        )


class Product(NamedTuple):
    meaning: str
    files: dict[str, Callable[[Done], Any]]  # Arrays or bytes, by a path with {stem}, {flat} or {number} in it.
    in_world: bool = False  # In a capture with poses, only for the frames that have one.


def _glb(done: Done) -> bytes | None:
    surface = done.surface(mesh=True)
    return encode_glb(surface, upright=done.frame.world_from_camera is None) if len(surface.points) else None


def _task_preview(task: str) -> Product:
    def picture(done: Done) -> np.ndarray:
        return pictures.side_by_side(
            {"colour": np.asarray(done.frame.color), task: pictures.task_picture(task, done.result)}
        )

    return Product("a picture", {"preview/{stem}.png": picture})


_NORMALS = {
    "normals": Product("float32 unit vectors, (H, W, 3)", {"normals/{stem}.npy": lambda done: done.normals}),
    "normal_map": Product(
        "16-bit (normal + 1) / 2", {"normal_map/{stem}.png": lambda done: encode_normals(done.normals)}
    ),
}
_RGBD = _NORMALS | {
    "depth": Product(
        "uint16 millimetres; 0 if unknown", {"depth/{stem}.png": lambda done: as_millimetres(done.result.depth)}
    ),
    "expected_error": Product(
        "float32 degrees", {"expected_error/{stem}.npy": lambda done: done.result.expected_error_deg}
    ),
    "preview": Product(
        "a picture", {"preview/{stem}.png": lambda done: pictures.preview(*done.frame[:2], done.result)}
    ),
    "float_depth": Product("float32 metres", {"float_depth/{stem}.npy": lambda done: done.result.depth}),
    "confidence": Product("float32, 0 to 1", {"confidence/{stem}.npy": lambda done: done.result.confidence}),
    "measured": Product(
        "255 where the sensor had a value", {"measured/{stem}.png": lambda done: done.result.measured * np.uint8(255)}
    ),
    "points": Product(
        "metres, in the world's frame if there are poses, else in the camera's (opencv)",
        {"points/{stem}.ply": lambda done: encode_ply(done.surface(mesh=False))},
        in_world=True,
    ),
    "mesh": Product(
        "metres, in the world's frame if there are poses, else in the camera's (opengl)",
        {"mesh/{stem}.glb": _glb},
        in_world=True,
    ),
    "dn_splatter": Product(
        "a nerfstudio data set, with normals in dn-splatter's omnidata format",
        {
            "dn_splatter/images/{flat}.png": lambda done: done.frame.color,
            "dn_splatter/normals_from_pretrain/{flat}.png": lambda done: encode_normals(done.result.normals, np.uint8),
            "dn_splatter/depth/{flat}.png": lambda done: as_millimetres(
                done.result.depth * is_sure(done.result, done.options.max_error_deg)
            ),
        },
        in_world=True,
    ),
    "monosdf": Product(
        "a MonoSDF scene: normals (3, H, W) from 0 to 1, and depth in metres",
        {
            "monosdf/{number:06}_rgb.png": lambda done: done.frame.color,
            "monosdf/{number:06}_normal.npy": lambda done: np.ascontiguousarray(
                np.moveaxis(done.result.normals + 1, -1, 0) / 2
            ),
            "monosdf/{number:06}_depth.npy": lambda done: done.result.depth,
        },
        in_world=True,
    ),
}
PRODUCTS = {  # By the network: the RGB-D one, or a colour-only one's task.
    "rgbd": _RGBD,
    "normals": _NORMALS | {"preview": _task_preview("normals")},
    "segmentation": {
        "labels": Product("NYUv2's classes, 1 to 40", {"labels/{stem}.png": lambda done: done.result}),
        "preview": _task_preview("segmentation"),
    },
    "boundaries": {
        "boundaries": Product(
            "the chance of a boundary, 0 to 255",
            {"boundaries/{stem}.png": lambda done: np.round(255 * done.result).astype(np.uint8)},
        ),
        "preview": _task_preview("boundaries"),
    },
}
ALWAYS = ("normals", "depth", "expected_error", "labels", "boundaries")
