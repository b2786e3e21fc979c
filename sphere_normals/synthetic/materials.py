"""Finishes, the random materials drawn from them, and their procedural textures."""

from enum import IntEnum, auto
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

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
    fold_length: Array
    fold_slope: Array
    dropout: Array  # How badly the surface returns a depth camera's light, 0 to 1.


_PLAIN = {
    "hue": (0, 0.68), "saturation": (-0.2, 0.9), "value": (0.1, 0.9), "contrast": (0, 0.12), "recolor": (0, 0),
    "emission": (0, 0), "gloss": (0, 0.04), "roughness": (0.15, 0.5), "tile_u": (50, 50), "tile_v": (50, 50),
    "patchwork": (0, 0), "grout": (0, 0), "grain_u": (0.05, 0.6), "grain_v": (0.05, 0.6), "sharpness": (1, 2),
    "fold_length": (0.1, 0.4), "fold_slope": (0, 0), "dropout": (0, 0.15),
}  # fmt: skip
_LOGARITHMIC = ("value", "roughness", "tile_u", "tile_v", "grain_u", "grain_v", "sharpness", "fold_length")
_WOOD = {
    "hue": (0.04, 0.1), "saturation": (0.35, 0.9), "value": (0.06, 0.7), "contrast": (0.15, 0.6),
    "gloss": (0.01, 0.1), "roughness": (0.05, 0.35), "grain_u": (0.2, 0.9), "grain_v": (0.012, 0.05),
}  # fmt: skip
_WOVEN = {
    "value": (0.04, 0.85), "contrast": (-0.1, 0.4), "recolor": (-1.5, 0.6), "gloss": (0, 0), "tile_u": (0.04, 3),
    "tile_v": (0.04, 3), "patchwork": (-1, 1), "grain_u": (0.01, 0.15), "grain_v": (0.01, 0.15), "sharpness": (1, 6),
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
    Finish.PRINT: {
        "hue": (0, 1), "saturation": (0, 1), "contrast": (0, 0.9), "recolor": (0.2, 1), "gloss": (0, 0.08),
        "tile_u": (0.04, 0.5), "tile_v": (0.04, 0.5), "patchwork": (0, 1), "grain_u": (0.02, 0.3),
        "grain_v": (0.02, 0.3), "sharpness": (2, 20),
    },
    Finish.PAPER: {
        "saturation": (0, 0.1), "value": (0.7, 0.9), "contrast": (0, 0.7), "grain_u": (0.02, 0.1),
        "grain_v": (0.008, 0.03), "sharpness": (3, 12),
    },
    Finish.PLASTIC: {"saturation": (-0.3, 1), "gloss": (0.02, 0.1), "roughness": (0.05, 0.3), "dropout": (0, 0.3)},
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
    Finish.MIRROR: {"value": (0.1, 0.1), "gloss": (0.9, 0.95), "roughness": (0.004, 0.004), "dropout": (1, 1)},
    Finish.LEAF: {"hue": (0.2, 0.38), "saturation": (0.6, 0.95), "value": (0.06, 0.35), "contrast": (0.1, 0.5)},
    Finish.GLOW: {"hue": (0.06, 0.14), "saturation": (0, 0.45), "value": (0.8, 0.9), "emission": (6, 25)},
}  # fmt: skip
_TRAITS = Traits(_PLAIN, [_FINISHES[finish] for finish in Finish], _LOGARITHMIC)


def _rgb(hue: Array, saturation: Array, value: Array) -> Vec3:
    pure = Vec3.of((0, 4, 2)).map(lambda phase: jnp.clip(jnp.abs((6 * hue + phase) % 6 - 3) - 1, 0, 1))
    return ((pure - 1) * saturation + 1) * value


def draw_materials(key: PRNGKeyArray, finish: Int[Array, "..."], identity: Int[Array, "..."]) -> Materials:
    """A material for each finish. Parts that share `identity`, a number under their count, get the same draw."""
    chance = jax.random.uniform(key, (finish.size, len(_PLAIN) + 3))[identity]
    trait = _TRAITS.draw(finish, chance)
    color = _rgb(trait.pop("hue"), trait.pop("saturation"), jnp.minimum(trait.pop("value"), 0.9))
    other, recolor = _rgb(chance[..., -1], chance[..., -2], 0.9 * chance[..., -3]), trait.pop("recolor")
    accent = color * (1 - trait.pop("contrast")) * (1 - recolor) + other * recolor
    return Materials(color, accent, color * trait.pop("emission"), **trait)


def _hash(u: Array, v: Array, seed: Array) -> Float[Array, "..."]:
    """A number in [0, 1) for each point of the integer lattice."""
    u, v, seed = (value.astype(jnp.int32).astype(jnp.uint32) for value in (u, v, seed))
    bits = u * np.uint32(0x9E3779B1) ^ v * np.uint32(0x85EBCA77) ^ seed * np.uint32(0xC2B2AE3D)
    bits = (bits ^ bits >> 15) * np.uint32(0x2C1B3C6D)
    bits = (bits ^ bits >> 13) * np.uint32(0x297A2D39)
    return (bits >> 8).astype(jnp.int32) / 2**24


def _value_noise(u: Array, v: Array, seed: Array) -> Float[Array, "..."]:
    left, top = jnp.floor(u), jnp.floor(v)
    across, down = (share * share * (3 - 2 * share) for share in (u - left, v - top))
    upper, lower = (
        _hash(left, row, seed) * (1 - across) + _hash(left + 1, row, seed) * across for row in (top, top + 1)
    )
    return upper * (1 - down) + lower * down - 0.5


def albedo(material: Materials, u: Array, v: Array, seed: Int[Array, "..."], footprint: Array | float) -> Vec3:
    """The colour at (u, v) metres on a face. Detail finer than `footprint` fades, so that it does not alias."""
    row = jnp.floor(v / material.tile_v + 0.5)
    stagger = jnp.where(material.tile_u > 3 * material.tile_v, _hash(row, row, seed), 0.5)
    along, across = u / material.tile_u + stagger, v / material.tile_v + 0.5
    tile = _hash(jnp.floor(along), row, seed)
    seam = jnp.minimum(
        (0.5 - jnp.abs(along % 1 - 0.5)) * material.tile_u, (0.5 - jnp.abs(across % 1 - 0.5)) * material.tile_v
    )
    seam_width = jnp.maximum(footprint, 0.004)
    grout = material.grout * jnp.maximum(1 - seam / seam_width, 0) * 0.004 / seam_width

    u, v = u / material.grain_u + 31 * tile * material.patchwork, v / material.grain_v
    visible = jnp.minimum(material.grain_u, material.grain_v) / (footprint + 1e-6)
    grain = _value_noise(u, v, seed) * jnp.minimum(visible, 1)
    grain += _value_noise(2.7 * u + 0.6 * v, 2.7 * v, seed + 1) * jnp.minimum(visible / 2.7, 1) / 2
    share = jnp.clip(0.5 + grain * material.sharpness, 0, 1)
    share += (tile - share) * material.patchwork * 0.8
    return (material.color + (material.accent - material.color) * share) * (1 - grout)


def relief(material: Materials, point: Vec3) -> Float[Array, "..."]:
    """The height of folds at a point of a part: crossing waves, each bent by another."""
    wavenumber = 2 * jnp.pi / material.fold_length
    x, y, z = (point * wavenumber).parts
    bend = jnp.sin(0.31 * x - 0.23 * y + 0.37 * z)
    waves = jnp.sin(0.8 * x + 0.5 * y + 0.1 * z + 1.5 * bend) + bend * jnp.sin(0.7 * y - 0.4 * x + 0.5 * z)
    return waves * material.fold_slope / wavenumber * 0.6
