"""Makes the docs' pictures: `python -m docs.make_pictures`, or with the names of some."""

import sys
from pathlib import Path

import cv2
import numpy as np

import sphere_normals as sn
from benchmarks.frames import DEMO
from benchmarks.peers.open3d_fusion import open3d_fusion
from benchmarks.peers.open3d_normals import open3d_normals
from benchmarks.reconstruction import VOXEL
from benchmarks.walks import write_walk
from sphere_normals.cli.runtime import start_jax
from sphere_normals.data.sources import open_frames
from sphere_normals.frames.frame import Frame
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.jobs.render import render_folder
from sphere_normals.outputs.pictures import depth_picture, normals_picture, preview
from sphere_normals.reconstruction.casting import Caster
from sphere_normals.synthetic.config import RenderConfig

DOCS = Path(__file__).parent
ROOMS, TABLE, WALK = (DOCS.parent / "out" / name for name in ("contact-sheet", "table-top", "walk"))


def _save(name: str, picture: np.ndarray) -> None:
    cv2.imwrite(str(DOCS / name), picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 90))


def contact_sheet() -> None:
    """The first twelve rooms, and below them the last one's sensor depth, normals, classes and instances."""
    render_folder(ROOMS, 12, RenderConfig(width=320, height=240))
    frames = [frame.example for frame in open_frames(ROOMS)]
    last, palette = frames[-1], np.random.default_rng(0).integers(40, 255, (256, 3), np.uint8)
    tiles = [frame.color for frame in frames]
    tiles += [depth_picture(last.depth, *np.percentile(last.depth[last.depth > 0], (1, 99)))]
    tiles += [normals_picture(last.target_normals), palette[last.labels], palette[last.instances]]
    _save("rooms.jpg", np.vstack([np.hstack(tiles[first : first + 4]) for first in range(0, 16, 4)]))


def teaser() -> None:
    frame = sn.open_capture(DEMO)[0]
    _save("teaser.jpg", preview(frame.color, frame.depth, sn.Predictor.load()(frame.color, frame.depth, frame.camera)))


def _titled(picture: np.ndarray, title: str) -> np.ndarray:
    band = np.full((28, picture.shape[1], 3), 255, np.uint8)
    cv2.putText(band, title, (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([band, picture])


def table_top() -> None:
    """The first close-up of the usual seed, through a phone's blurred depth."""
    render_folder(TABLE, 1, RenderConfig("training", close_ups=1), sensor="phone-lidar")
    frame = open_frames(TABLE)[0].example
    normals = {"Open3D": open3d_normals(frame.depth, frame.camera.matrix)}
    normals |= {
        name: sn.Predictor.load(name)(frame.color, frame.depth, frame.camera).normals for name in ("fast", "sharp")
    }
    normals["Exact"] = frame.target_normals
    tiles = {"Colour": frame.color} | {title: normals_picture(image) for title, image in normals.items()}
    small = {title: cv2.resize(tile, (320, 240), interpolation=cv2.INTER_AREA) for title, tile in tiles.items()}
    _save("table-top.jpg", np.hstack([_titled(tile, title) for title, tile in small.items()]))


def _shaded(mesh: Mesh, frame: Frame) -> np.ndarray:
    """The mesh's own normals, from the frame's pose. White where there is no surface."""
    depth, normals = Caster(mesh).cast(frame.camera, frame.world_from_camera)
    return np.where(depth[..., None] > 0, normals_picture(normals), np.uint8(255))


def reconstruction() -> None:
    """The benchmark's first walk, seen from its first frame."""
    write_walk(WALK, room=0, frames=48)
    capture = sn.open_capture(WALK)
    ours = sn.reconstruct(sn.Predictor.load(), capture, sn.ReconstructOptions(voxel=VOXEL)).mesh
    tiles = {
        "One of 48 frames": capture[0].color,
        "Open3D's fusion of the raw depth": _shaded(open3d_fusion(capture, VOXEL), capture[0]),
        "sphere-normals reconstruct": _shaded(ours, capture[0]),
    }
    _save("reconstruction.jpg", np.hstack([_titled(tile, title) for title, tile in tiles.items()]))


if __name__ == "__main__":
    start_jax()
    makers = {maker.__name__: maker for maker in (contact_sheet, teaser, table_top, reconstruction)}
    for name in sys.argv[1:] or makers:
        makers[name]()
