"""The many spellings of a calibration's entries, brought under one name each."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from sphere_normals.io.documents import Tree
from sphere_normals.io.names import COLOR_WORDS, Role, role_of, tokens

type Fields = Mapping[str, Tree]

_FILLERS = {
    *("m", "camera", "cam", "image", "img", "calibration", "the", "in", "px", "pixels", "np", "array"),
    *("depth", *COLOR_WORDS),
}
_SPELLINGS = {
    "fx": "fx fu flx focalx focallengthx",
    "fy": "fy fv fly focaly focallengthy",
    "cx": "cx cu ppx u0 principalpointx centerx centrex",
    "cy": "cy cv ppy v0 principalpointy centery centrey",
    "focal": "f focal focallength",
    "centre": "principalpoint",
    "width": "width w xres resolutionx cols",
    "height": "height h yres resolutiony rows",
    "size": "size resolution",
    "matrix": "k kmatrix matrixk matrix mtx intrinsic intrinsics intrins intrinsicmatrix intrinsicsmatrix",
    "projection": "p projection projectionmatrix",
    "lens": "d coeffs coefficients kc lensdistortion",
    "radial": "radial radialdistortion",
    "tangential": "tangential tangentialdistortion",
    "model": "model type modeltype",
    "lensmodel": "distortionmodel distortiontype distmodel lensmodel",
    "scale": "scale shift factor scalefactor mapfactor unit units unitsmeters integerscale pngscale",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_LENS_NAME = re.compile(r"dist(or[st]ions?)?(coef\w*|param\w*|vector|matrix)?")
_LEAST_COUNTING_SCALE = 100  # Replica's bare `scale` counts units a metre. A smaller one may be the image's.


def _standard(key: str, value: Tree) -> tuple[Role | None, str]:
    """The camera that an entry names, and its standard name: `fx_rgb` is colour's `fx`."""
    parts = tokens(key)
    role = role_of(key)
    if len(parts) > 1 and parts[-1] in ("d", "ir"):
        parts = parts[:-1]
        role = "depth"
    name = "".join(str(part) for part in parts if part not in _FILLERS)
    field = "lens" if _LENS_NAME.fullmatch(name) else _FIELDS.get(name, name)
    if field == "scale":
        counts = key == "scale" and sum(numbers({key: value}, key)) >= _LEAST_COUNTING_SCALE
        return None, field if role == "depth" or counts else key + " of something"
    return role, "lensmodel" if field == "lens" and isinstance(value, str) else field


def _opened(field: str, value: Tree) -> Fields:
    """An entry, or those within it: `resolution: {width, height}`, `focal_length: {x, y}`."""
    if not isinstance(value, dict):
        return {field: value}
    if field in ("focal", "centre"):
        return {field: np.array(numbers(value, "x", "y"))}
    inner = fields_by_role(value)[None] if field in ("size", "lens") else {field: value}
    if field == "lens" and any(name.isdecimal() for name in inner):  # A list becomes a dict if it holds a word.
        raise ValueError("its distortion holds something other than numbers")
    return {"lensmodel" if name == "model" else name: entry for name, entry in inner.items()}


def fields_by_role(branch: Fields) -> dict[Role | None, dict[str, Tree]]:
    found: dict[Role | None, dict[str, Tree]] = defaultdict(dict, {None: {}})
    for key, value in branch.items():
        if key == "IntrinsicMatrix" and isinstance(value, np.ndarray) and value.shape == (3, 3):
            value = value - [[0, 0, 0], [0, 0, 0], [1, 1, 0]] * (value[2] != 0)  # MATLAB counts pixels from 1.
        role, field = _standard(key, value)
        for name, entry in _opened(field, value).items():
            if not (isinstance(entry, np.ndarray) and entry.size == 0):
                found[role].setdefault(name, entry)
    return found


def numbers(fields: Fields, *names: str) -> list[float]:
    """All the numbers under the names, or none if one of them is missing."""
    values = [fields.get(name) for name in names]
    arrays = [value.ravel() for value in values if isinstance(value, np.ndarray)]
    return np.concatenate(arrays).tolist() if len(arrays) == len(names) else []
