"""Layouts. Each module here is one, with a `read(path, options)` that returns a capture or passes with None.

They recognise marks that no other has, so their order is free. The frame folder has no mark, and comes last.
"""

import functools
import importlib
import pkgutil
from pathlib import Path
from types import ModuleType

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions


@functools.cache
def modules() -> list[ModuleType]:
    names = sorted((found.name for found in pkgutil.iter_modules(__path__)), key=lambda name: name == "frame_folder")
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


def read(path: Path, options: ReadOptions) -> Capture | None:
    offers = (module.read(path, options) for module in modules())
    return next((capture for capture in offers if capture is not None), None)
