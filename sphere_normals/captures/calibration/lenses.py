"""A calibration's lens as OpenCV's eight coefficients, or the reason why it cannot be put so."""

import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.calibration.fields import Fields, numbers

TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
# RealSense's three Brown-Conrady models all project as OpenCV's does, but for a small tangential term.
_MODELLED = re.compile("plumb|rational|brown|opencv|rad.?tan|radial|pinhole|perspective|none|^$", re.IGNORECASE)
_FOREIGN = re.compile(
    r"fisheye|equi|kannala|theta|omni|scaramuzza|spher|prism|division|orthogr|^(kb\d|e?ucm|mei|ds|fov)$", re.IGNORECASE
)
_REALSENSE_FISHEYES = {3: "F-theta", 5: "Kannala-Brandt"}  # By their numbers in its SDK.


class Lens(NamedTuple):
    distortion: Float[np.ndarray, "8"] | None = None
    fault: str = ""


def _coefficients(fields: Fields) -> list[float]:
    if radial := numbers(fields, "radial"):
        k1 = radial[0]
        k2 = radial[1] if len(radial) > 1 else 0
        return [k1, k2, *(numbers(fields, "tangential") or (0, 0)), *radial[2:]]
    if worded := [key for key in TERMS if isinstance(fields.get(key), str)]:
        raise ValueError(f"it has no number for {worded[0]}")
    named = [numbers(fields, term) for term in TERMS]
    return numbers(fields, "lens") or [value[0] if len(value) == 1 else 0 for value in named]


def lens_of(fields: Fields) -> Lens:
    """A mere `model` may be the device's, so only a known foreign one counts. A distortion's model must be known."""
    terms = np.array(_coefficients(fields), float)
    models = [model for key in ("lensmodel", "model") if isinstance(model := fields.get(key), str)]
    models += [name for number, name in _REALSENSE_FISHEYES.items() if numbers(fields, "model") == [number]]
    foreign = [model for model in models if _FOREIGN.search(model)]
    if terms.any() and isinstance(stated := fields.get("lensmodel"), str) and not _MODELLED.search(stated):
        foreign.append(stated)
    if foreign:
        return Lens(fault=f"the lens model {foreign[0][:40]!r}")
    if terms[12:].any():
        return Lens(fault="a tilted sensor (coefficients 13 and 14)")
    if terms[8:].any():
        return Lens(fault="a thin prism (coefficients 9 to 12)")
    if any(numbers(fields, "k4")) and not any(key in fields for key in ("p1", "k5")):
        return Lens(fault="a lens of k1 to k4 alone, as a fisheye has,")
    return Lens(np.pad(terms[:8], (0, 8 - len(terms[:8]))) if terms.any() else None)
