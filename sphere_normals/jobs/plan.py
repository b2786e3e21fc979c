"""What `predict` will write where, and the refusal of a folder in which that would spoil something."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sphere_normals.captures.capture import Capture
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.folders import claim_folder, describe_convention
from sphere_normals.outputs.products import ALWAYS, PRODUCTS, Product

_PRIORS = ("dn_splatter", "monosdf")


def _refuse_inputs(shots: Iterable[Shot], paths: Iterable[Path]) -> None:
    """Files are compared by identity, which sees through links and case-blind file systems."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    inputs = {identity(path) for shot in shots for path in shot.files if path.exists()}
    for path in paths:
        if path.exists() and identity(path) in inputs:
            raise InputError(f"{path}: is an input, and would be overwritten; choose another --out")


def chosen_products(network: str, options: WriteOptions, capture: Capture) -> dict[str, Product]:
    products = PRODUCTS[network]
    for name in options.also:
        if name not in products:
            raise InputError(f"--also {name} needs the RGB-D network")
        if name in _PRIORS and not all(shot.color for shot in capture.shots):
            raise InputError(f"--also {name} needs colour images")
        if name in _PRIORS and capture.is_posed and not capture.one_world:
            raise InputError(f"--also {name} is for one capture, not a tree of them")
    wanted = {*ALWAYS, *options.also, *(["preview"] if options.preview else [])}
    return {name: product for name, product in products.items() if name in wanted}


def flat_name(stem: str) -> str:
    return stem.replace("/", "_")


def plan_files(capture: Capture, products: dict[str, Product], out: Path) -> list[dict[Path, Any]]:
    """For each frame, what to write where."""
    plan, number, posed = [], 0, capture.is_posed
    for shot in capture.shots:
        placed = shot.world_from_camera is not None or not posed
        files = {k: make for one in products.values() if placed or not one.in_world for k, make in one.files.items()}
        plan.append(
            {
                out / key.format(stem=shot.stem, flat=flat_name(shot.stem), number=number): make
                for key, make in files.items()
            }
        )
        number += placed
    planned = {path for files in plan for path in files}
    _refuse_inputs(capture.shots, planned)
    for name in products.keys() & _PRIORS:  # Those tools pair files by their order, so one stray would shift all.
        for path in (out / name).rglob("[!.]*"):
            if path.suffix in (".png", ".npy") and path not in planned:
                raise InputError(f"{path}: belongs to other frames; choose another --out")
    return plan


def claim(capture: Capture, products: dict[str, Product], out: Path, options: WriteOptions) -> dict[str, Any]:
    """The folder's `meta.json`, with this run's convention and outputs. One folder holds one convention."""
    meta = claim_folder(out, "predict", {name for table in PRODUCTS.values() for name in table})
    convention = describe_convention(options.convention)
    if meta.get("frames", {}).keys() - {shot.stem for shot in capture.shots} and meta["convention"] != convention:
        raise InputError(f"{out}: holds other frames' normals in another convention; choose another --out")
    if (
        meta.get("convention", convention) != convention
        and (out / "normal_map").exists()
        and "normal_map" not in products
    ):
        raise InputError(f"{out / 'normal_map'}: would be left in another convention; choose another --out")
    meta["convention"] = convention
    meta["outputs"] = meta.get("outputs", {}) | {name: product.meaning for name, product in products.items()}
    return meta
