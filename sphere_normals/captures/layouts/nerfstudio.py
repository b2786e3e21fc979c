"""nerfstudio's transforms.json."""

import json
from pathlib import Path

from sphere_normals.captures.calibration.forms import cameras_in
from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.layouts.frame_folder import images_in
from sphere_normals.captures.poses import from_opengl, rigid
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.documents import as_tree
from sphere_normals.io.files import reading
from sphere_normals.io.names import counting_order, partner

PIXEL_CENTRE = 0.5  # Where nerfstudio puts the centre of the first pixel.


def nerfstudio(path: Path) -> Capture | None:
    """A frame's own intrinsics override the file's. Depth that the file does not name is sought in depth/."""
    path = path / "transforms.json" if path.is_dir() else path
    if not (path.name.startswith("transforms") and path.suffix == ".json" and path.is_file()):
        return None
    with reading(path, "nerfstudio's transforms", KeyError, TypeError, AttributeError, RecursionError):
        shared, folder = json.loads(path.read_bytes()), path.parent
        frames = sorted(shared.pop("frames"), key=lambda frame: counting_order(frame["file_path"]))
        colors = [folder / frame["file_path"].replace("\\", "/") for frame in frames]
        colors = [color if color.suffix else color.with_suffix(".png") for color in colors]
        found = partner(colors, images_in(folder / "depth") or images_in(folder / "depths"))
        repeats = len({color.stem for color in colors}) < len(colors)  # One folder a camera, say.
        shots = []
        for frame, color in zip(frames, colors, strict=True):
            named = frame.get("depth_file_path") or frame.get("depth_path")
            if not (depth := folder / named.replace("\\", "/") if named else found.get(color)):
                continue
            if not (camera := next(cameras_in(str(path), as_tree(shared | frame)), None)):  # type: ignore[arg-type]
                raise InputError(f"{path}: gives no fl_x, fl_y, cx and cy for {color.name}")
            shots.append(
                Shot(
                    f"{color.parent.name}_{color.stem}" if repeats else color.stem,
                    color,
                    depth,
                    camera.shifted(-PIXEL_CENTRE, -PIXEL_CENTRE),
                    units_per_metre=camera.units_per_metre or 1000,
                    world_from_camera=from_opengl(rigid(frame.get("transform_matrix", ()))),
                )
            )
    return Capture("nerfstudio", shots, notes=left_out(len(frames) - len(shots), "without depth")) if shots else None
