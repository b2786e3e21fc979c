"""What `predict` will write where."""

from typing import NamedTuple

from sphere_normals.captures.capture import Capture
from sphere_normals.errors import InputError
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.products import PRODUCTS, Make, Product


class FramePlan(NamedTuple):
    number: int  # Among the frames that have a place in the world.
    flat: str  # The stem, without slashes.
    files: dict[str, Make]  # By their path in the results folder.


def chosen_products(task: str, options: WriteOptions, capture: Capture) -> dict[str, Product]:
    products = PRODUCTS[task]
    for name in options.also:
        if name not in products:
            raise InputError(f"--also {name}: these weights give {', '.join(products)}")
        if products[name].needs_depth and not all(shot.depth for shot in capture.shots):
            raise InputError(f"--also {name} needs depth maps, which give the scale")
        if products[name].scene and not all(shot.color for shot in capture.shots):
            raise InputError(f"--also {name} needs colour images")
        if products[name].scene and capture.is_posed and not capture.one_world:
            raise InputError(f"--also {name} is for one capture, not a tree of them")
    wanted = {*options.also, *(["preview"] if options.preview else [])}
    return {name: product for name, product in products.items() if product.always or name in wanted}


def plan_frames(capture: Capture, products: dict[str, Product]) -> list[FramePlan]:
    plans = []
    number = 0
    posed = capture.is_posed
    for shot in capture.shots:
        flat = shot.stem.replace("/", "_")
        placed = shot.world_from_camera is not None or not posed
        files = {
            f"{name}/{pattern.format(stem=shot.stem, flat=flat, number=number)}": make
            for name, product in products.items()
            if placed or not product.in_world
            for pattern, make in product.files.items()
        }
        plans.append(FramePlan(number, flat, files))
        number += placed
    return plans
