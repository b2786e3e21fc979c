"""Finishes, and the random materials drawn from them."""

from enum import IntEnum, auto
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.traits import Ranges, Traits


class Finish(IntEnum):
    PLASTER = 0
    PAINT = auto()
    WOOD = auto()
    PLANKS = auto()
    TILE = auto()
    CARPET = auto()
    FABRIC = auto()
    CLOTH = auto()  # Loose, with deep folds.
    PRINT = auto()  # Drawn anew for each part.
    PAPER = auto()
    PLASTIC = auto()
    BLACK = auto()
    CERAMIC = auto()
    METAL = auto()
    SCREEN = auto()
    MIRROR = auto()
    LEAF = auto()
    GLOW = auto()
    GLASS = auto()  # Or clear plastic.
    DISPLAY = auto()  # A screen that is switched on.
    PACKAGING = auto()  # Like `PRINT`, with small writing.
    CRUMPLED = auto()  # Paper, foil or a plastic bag.
    CORRUGATED = auto()
    DRAPE = auto()  # Hanging in long folds.
    ORGANIC = auto()  # Fruit, clay or plush: bright and lumpy.


class Materials(NamedTuple):
    """A mix of a Lambertian and a GGX lobe, a two-colour pattern, and a relief. Lengths are in metres."""

    color: Vec3
    accent: Vec3
    emission: Vec3
    gloss: Array  # The GGX lobe's share.
    roughness: Array  # GGX's alpha.
    tile_u: Array
    tile_v: Array
    patchwork: Array  # How much tiles differ.
    grout: Array  # How dark the lines between tiles are.
    grain_u: Array
    grain_v: Array
    sharpness: Array  # From soft clouds at 1 to blots with hard outlines.
    lettering: Array  # The share of the surface that is written on.
    emblems: Array  # The share that has panels and discs in other colours.
    type_size: Array  # The height of a line of writing.
    photograph: Array  # If positive, the face shows a picture of a room.
    backlight: Array  # How brightly it glows, without lighting anything, relative to the room.
    clarity: Array  # The share of light that passes; 0 for all but glass.
    fold_length: Array
    fold_slope: Array
    crumple: Array  # From soft folds at 0 to sharp ones at 1.
    drape: Array  # From folds that run any way at 0 to upright ones at 1.
    ribs: Array  # If positive, the folds are straight; over a half, they are upright.
    dropout: Array  # How badly the surface returns a depth camera's light, 0 to 1.


_WHITEST = 0.9  # No paint reflects more.
_PLAIN = {
    "hue": (0, 0.68), "saturation": (-0.2, 0.9), "value": (0.1, 0.9), "contrast": (0, 0.12), "recolor": (0, 0),
    "other_hue": (0, 1), "other_saturation": (0, 1), "other_value": (0, 0.9),
    "emission": (0, 0), "gloss": (0, 0.04), "roughness": (0.15, 0.5), "tile_u": (50, 50), "tile_v": (50, 50),
    "patchwork": (0, 0), "grout": (0, 0), "grain_u": (0.05, 0.6), "grain_v": (0.05, 0.6), "sharpness": (1, 2),
    "lettering": (0, 0), "emblems": (0, 0), "type_size": (0.015, 0.12), "photograph": (0, 0), "backlight": (0, 0),
    "clarity": (0, 0), "crumple": (0, 0), "drape": (0, 0), "ribs": (0, 0), "dropout": (0, 0.15),
    "fold_length": (0.1, 0.6), "fold_slope": (-0.02, 0.04),  # Few real things are quite flat.
}  # fmt: skip
_LOGARITHMIC = (
    "value", "roughness", "tile_u", "tile_v", "grain_u", "grain_v", "sharpness", "type_size", "fold_length",
)  # fmt: skip
_WOOD = {
    "hue": (0.04, 0.1), "saturation": (0.35, 0.9), "value": (0.06, 0.7), "contrast": (0.15, 0.6),
    "gloss": (0.01, 0.1), "roughness": (0.05, 0.35), "grain_u": (0.2, 0.9), "grain_v": (0.012, 0.05),
}  # fmt: skip
_WOVEN = {
    "value": (0.04, 0.85), "contrast": (-0.1, 0.4), "recolor": (-1.5, 0.6), "gloss": (0, 0), "tile_u": (0.04, 3),
    "tile_v": (0.04, 3), "patchwork": (-1, 1), "grain_u": (0.01, 0.15), "grain_v": (0.01, 0.15), "sharpness": (1, 6),
}  # fmt: skip
_PRINTED = {
    "hue": (0, 1), "saturation": (-0.3, 1), "value": (0.15, 1.1), "contrast": (-0.3, 0.9), "recolor": (-0.5, 1),
    "gloss": (0, 0.08), "tile_u": (0.04, 0.5), "tile_v": (0.04, 0.5), "patchwork": (0, 1), "grain_u": (0.02, 0.3),
    "grain_v": (0.02, 0.3), "sharpness": (2, 20), "lettering": (-0.2, 0.7), "emblems": (-0.4, 0.6),
    "photograph": (-3, 1),
}  # fmt: skip
_FINISHES: dict[Finish, Ranges] = {
    Finish.PLASTER: {"saturation": (-0.3, 0.4), "value": (0.45, 0.9), "gloss": (0, 0.01)},
    Finish.PAINT: {"saturation": (-0.7, 0.6), "value": (0.2, 1.3), "gloss": (0, 0.08), "roughness": (0.06, 0.4)},
    Finish.WOOD: _WOOD,
    Finish.PLANKS: _WOOD | {"tile_u": (0.5, 2), "tile_v": (0.07, 0.2), "patchwork": (0.3, 0.8), "grout": (0.1, 0.6)},
    Finish.TILE: {
        "saturation": (-0.1, 0.5), "value": (0.2, 0.9), "contrast": (0.05, 0.5), "gloss": (0.02, 0.12),
        "roughness": (0.03, 0.2), "tile_u": (0.12, 0.6), "tile_v": (0.12, 0.6), "patchwork": (0, 1),
        "grout": (0.15, 0.7), "dropout": (0, 0.3),
    },
    Finish.CARPET: _WOVEN | {"saturation": (0, 0.6), "value": (0.07, 0.6)},
    Finish.FABRIC: _WOVEN | {"fold_length": (0.12, 0.5), "fold_slope": (-0.06, 0.18), "dropout": (0, 0.3)},
    Finish.CLOTH: _WOVEN | {"fold_length": (0.06, 0.25), "fold_slope": (0.15, 0.6), "dropout": (0, 0.3)},
    Finish.PRINT: _PRINTED,
    Finish.PAPER: {
        "saturation": (0, 0.1), "value": (0.7, 0.9), "contrast": (-0.5, 0.5), "grain_u": (0.02, 0.1),
        "grain_v": (0.008, 0.03), "sharpness": (3, 12), "lettering": (-0.3, 1), "emblems": (-0.4, 0.2),
        "type_size": (0.008, 0.05),
    },
    Finish.PLASTIC: {
        "hue": (-0.1, 0.8), "saturation": (-0.3, 1), "value": (0.15, 1), "gloss": (0.01, 0.1),
        "roughness": (0.05, 0.4), "dropout": (0, 0.3),
    },
    Finish.BLACK: {"saturation": (0, 0.4), "value": (0.008, 0.06), "gloss": (0.005, 0.04), "dropout": (0.1, 1)},
    Finish.CERAMIC: {"saturation": (0, 0.1), "value": (0.7, 0.9), "gloss": (0.04, 0.1), "roughness": (0.03, 0.1)},
    Finish.METAL: {
        "saturation": (0, 0.15), "value": (0.15, 0.6), "gloss": (0.3, 0.7), "roughness": (0.06, 0.35),
        "dropout": (0.1, 0.9),
    },
    Finish.SCREEN: {
        "value": (0.004, 0.03), "recolor": (-1, 0.8), "gloss": (0.01, 0.05), "roughness": (0.02, 0.2),
        "tile_u": (0.1, 0.4), "tile_v": (0.1, 0.4), "patchwork": (0.3, 1), "sharpness": (2, 12), "dropout": (0.2, 1),
    },
    Finish.MIRROR: {"value": (0.1, 0.1), "gloss": (0.9, 0.95), "roughness": (0.004, 0.004), "fold_slope": (0, 0)},
    Finish.LEAF: {"hue": (0.2, 0.38), "saturation": (0.6, 0.95), "value": (0.06, 0.35), "contrast": (0.1, 0.5),
                  "fold_length": (0.05, 0.3), "fold_slope": (0, 0.4)},
    Finish.GLOW: {"hue": (0.06, 0.14), "saturation": (0, 0.45), "value": (0.8, 0.9), "emission": (6, 25)},
    Finish.GLASS: {
        "saturation": (-1.6, 0.7), "value": (0.75, 1.1), "clarity": (0.72, 1.05), "gloss": (0.05, 0.25),
        "roughness": (0.03, 0.2), "fold_length": (0.015, 0.15), "fold_slope": (-0.15, 0.12), "ribs": (-1.5, 0.7),
    },
    Finish.DISPLAY: _PRINTED | {
        "photograph": (-1, 1), "backlight": (0.3, 3), "roughness": (0.02, 0.2), "fold_slope": (0, 0),
        "dropout": (0.1, 1),
    },
    Finish.PACKAGING: _PRINTED | {
        "saturation": (0, 1.2), "lettering": (0.1, 0.8), "emblems": (-0.1, 0.7), "type_size": (0.006, 0.045),
        "grain_u": (0.01, 0.15), "grain_v": (0.01, 0.15), "photograph": (-5, 1),
    },
    Finish.CRUMPLED: _PRINTED | {
        "fold_length": (0.04, 0.25), "fold_slope": (0.15, 0.6), "crumple": (0.3, 1), "photograph": (0, 0),
        "recolor": (-2, 1), "lettering": (-1, 0.5), "emblems": (-1, 0.4),
    },
    Finish.CORRUGATED: {
        "saturation": (-0.5, 0.7), "value": (0.2, 1), "fold_length": (0.02, 0.35), "fold_slope": (0.1, 0.9),
        "ribs": (0.01, 1),
    },
    Finish.DRAPE: _WOVEN | {
        "value": (0.15, 1.1), "saturation": (-0.6, 0.8), "fold_length": (0.06, 0.35), "fold_slope": (0.3, 1.1),
        "drape": (0.6, 0.95), "crumple": (-0.5, 0.6),
    },
    Finish.ORGANIC: {
        "hue": (-0.03, 0.3), "saturation": (0.5, 1.05), "value": (0.25, 1), "contrast": (0, 0.4), "recolor": (-1, 0.3),
        "grain_u": (0.005, 0.08), "grain_v": (0.005, 0.08), "fold_length": (0.03, 0.15), "fold_slope": (-0.1, 0.35),
    },
}  # fmt: skip
_TRAITS = Traits(_PLAIN, [_FINISHES[finish] for finish in Finish], _LOGARITHMIC)


def rgb(hue: Array, saturation: Array, value: Array) -> Vec3:
    pure = Vec3.of((0, 4, 2)).map(lambda phase: jnp.clip(jnp.abs((6 * hue + phase) % 6 - 3) - 1, 0, 1))
    return ((pure - 1) * jnp.minimum(saturation, 0.98) + 1) * jnp.minimum(value, _WHITEST)


def draw_materials(key: PRNGKeyArray, finish: Int[Array, "..."], identity: Int[Array, "..."]) -> Materials:
    """A material for each finish. Parts that share `identity`, a number under their count, get the same draw."""
    trait = _TRAITS.draw(finish, jax.random.uniform(key, (finish.size, len(_PLAIN)))[identity])
    color = rgb(trait.pop("hue"), trait.pop("saturation"), trait.pop("value"))
    other = rgb(trait.pop("other_hue"), trait.pop("other_saturation"), trait.pop("other_value"))
    recolor = trait.pop("recolor")
    accent = color * (1 - trait.pop("contrast")) * (1 - recolor) + other * recolor
    return Materials(color, accent, color * trait.pop("emission"), **trait)
