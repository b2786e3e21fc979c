"""Targets rendered from the meshes of ScanNet and Matterport3D, and the lists that split those data sets."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sphere_normals.data.labelled import MESH, LabelledFrame
from sphere_normals.errors import InputError
from sphere_normals.io.conventions import from_convention, unit_or_zero
from sphere_normals.io.files import reading
from sphere_normals.io.images import read_depth
from sphere_normals.io.names import files_in
from sphere_normals.io.units import depth_as_metres

_UNITS_PER_METRE = 4000
_NORMAL_FOLDERS = ("render_normal", "mesh_images")  # HFM-Net's layout, and Zhang and Funkhouser's.


def find_mesh_targets(scenes: Iterable[Path]) -> dict[str, Path]:
    """Each frame's file of x components, by the name of its depth map."""
    files = (path for scene in scenes for name in _NORMAL_FOLDERS for path in files_in(scene / name, (".png",)))
    return {path.stem.removesuffix("_mesh_nx"): path for path in files if path.stem.endswith("_mesh_nx")}


def with_mesh_targets(frame: LabelledFrame, first: Path, convention: str) -> LabelledFrame:
    """Three 16-bit pictures hold the normal, and a fourth the depth."""
    base = first.stem.removesuffix("_nx")
    planes = [read_depth(first.with_name(f"{base}_n{axis}.png")) for axis in "xyz"]
    if len({plane.shape for plane in planes}) > 1:
        raise InputError(f"{first}: the three components differ in size")
    normals = unit_or_zero(np.dstack(planes) * np.float32(2 / 65535) - 1)
    example = frame.example._replace(target_normals=from_convention(normals, convention))
    for folder in (first.parent, first.parent.with_name("render_depth")):
        if (path := folder / f"{base}_depth.png").exists():
            example = example._replace(target_depth=depth_as_metres(read_depth(path), _UNITS_PER_METRE))
    return LabelledFrame(frame.name, example, MESH)


def read_lists(lists: Sequence[str]) -> dict[str, list[list[str]]]:
    """From SPLIT=FILE, each split's lines as the parts of a path."""
    splits = {}
    for entry in lists:
        name, _, file = entry.partition("=")
        if not file or not re.fullmatch(r"\w+", name, re.ASCII) or name == "all":
            raise InputError(f"--lists takes SPLIT=FILE, with letters, digits and _ in SPLIT, not {entry}")
        with reading(Path(file), "a list of frames"):
            lines = dict.fromkeys(line.strip(' \t"') for line in Path(file).read_text("utf-8-sig").splitlines())
        splits[name] = [re.split(r"[/\\]", line.rstrip("/")) for line in lines if line and not line.startswith("#")]
    return splits
