"""Makes the README's picture and the contact sheet: `python docs/make_pictures.py`."""

from pathlib import Path

import cv2
import numpy as np

import sphere_normals as sn
from sphere_normals.data.sources import open_frames
from sphere_normals.jobs.render import render_folder
from sphere_normals.outputs.pictures import depth_picture, normals_picture, preview
from sphere_normals.synthetic.config import RenderConfig

DOCS = Path(__file__).parent
ROOMS, DEMO = DOCS.parent / "out" / "contact-sheet", DOCS.parent / "sphere_normals" / "cli" / "demo"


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


if __name__ == "__main__":
    contact_sheet()
    teaser()
