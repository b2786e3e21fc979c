"""Procedural colour patterns and reliefs. Detail finer than a pixel's `footprint` fades, so that it does not alias."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from sphere_normals.compiling import stored
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.rooms.materials import Materials, rgb

_SEAM = 0.004  # Metres between tiles.


def _hash(u: Array, v: Array, seed: Array) -> Float[Array, "..."]:
    """A number in [0, 1) for each cell of the integer lattice."""
    u, v, seed = (jnp.floor(value).astype(jnp.int32).astype(jnp.uint32) for value in (u, v, seed))
    bits = u * np.uint32(0x9E3779B1) ^ v * np.uint32(0x85EBCA77) ^ seed * np.uint32(0xC2B2AE3D)
    bits = (bits ^ bits >> 15) * np.uint32(0x2C1B3C6D)
    bits = (bits ^ bits >> 13) * np.uint32(0x297A2D39)
    return (bits >> 8).astype(jnp.int32) / 2**24


def _value_noise(u: Array, v: Array, seed: Array) -> Float[Array, "..."]:
    across, down = (share * share * (3 - 2 * share) for share in (u % 1, v % 1))
    upper, lower = (_hash(u, row, seed) * (1 - across) + _hash(u + 1, row, seed) * across for row in (v, v + 1))
    return upper * (1 - down) + lower * down - 0.5


def _writing(u: Array, v: Array, seed: Array, footprint: Array) -> Float[Array, "..."]:
    """The ink of lines of made-up letters, each a grid of 3x5 dots. Lengths are in line heights."""
    letter = 1.6 * u
    in_word = (v % 1 < 5 / 8) & (_hash(letter, v, seed) > 0.18)
    dot = (letter % 1 < 0.75) & (_hash(4 * letter, 8 * v, seed + 1) > 0.35)
    legible = jnp.clip(1.5 - 6 * footprint, 0, 1)
    return (in_word * (dot * legible + 0.5 * (1 - legible))) * jnp.clip(2 - 2 * footprint, 0, 1)


def _print(ground: Vec3, material: Materials, u: Array, v: Array, seed: Array, footprint: Array | float) -> Vec3:
    """Packaging, pages and screens: panels in other colours, round emblems, and blocks of writing."""
    size = material.type_size
    along, across = u / (6 * size) + 0.3, v / (3 * size) + 0.2  # Panels are six lines wide and three high.

    def of_panel(which: int) -> Array:
        return _hash(along, across, seed + which)

    color = rgb(of_panel(1), of_panel(2), 0.05 + 0.85 * of_panel(3))
    off_centre = jnp.hypot(2 * (along % 1 - 0.5), across % 1 - 0.5)
    shaped = (of_panel(4) < 0.5) | (off_centre < 0.25 + 0.25 * of_panel(5))
    painted = color.where(shaped & (of_panel(6) < material.emblems), ground)
    ink = _writing(u / size, v / size, seed, footprint / size) * (of_panel(7) < material.lettering)
    painted, ink = stored((painted, ink))
    return painted + (-painted + jnp.where(painted.sum() > 0.7, 0.02, 0.85)) * ink


def albedo(material: Materials, u: Array, v: Array, seed: Int[Array, "..."], footprint: Array | float) -> Vec3:
    """The colour at (u, v) metres on a face."""
    across = v / material.tile_v + 0.5
    stagger = jnp.where(material.tile_u > 3 * material.tile_v, _hash(across, across, seed), 0.5)
    along = u / material.tile_u + stagger
    tile = _hash(along, across, seed)
    to_seam = jnp.minimum(
        (0.5 - jnp.abs(along % 1 - 0.5)) * material.tile_u, (0.5 - jnp.abs(across % 1 - 0.5)) * material.tile_v
    )
    seam_width = jnp.maximum(footprint, _SEAM)
    grout = material.grout * jnp.maximum(1 - to_seam / seam_width, 0) * _SEAM / seam_width

    x, y = u / material.grain_u + 31 * tile * material.patchwork, v / material.grain_v
    visible = jnp.minimum(material.grain_u, material.grain_v) / (footprint + 1e-6)
    grain = _value_noise(x, y, seed) * jnp.minimum(visible, 1)
    grain += _value_noise(2.7 * x + 0.6 * y, 2.7 * y, seed + 1) * jnp.minimum(visible / 2.7, 1) / 2
    grain += _value_noise(7.1 * x, 7.1 * y - 0.9 * x, seed + 2) * jnp.minimum(visible / 7.1, 1) / 3
    share = jnp.clip(0.5 + grain * material.sharpness, 0, 1)
    share += (tile - share) * material.patchwork * 0.8
    share, grout = stored((share, grout))
    ground = (material.color + (material.accent - material.color) * share) * (1 - grout)
    return _print(ground, material, u, v, seed, footprint)


def relief(material: Materials, point: Vec3, footprint: Array | float) -> Float[Array, "..."]:
    """The height of folds at a point of a part: crossing waves, each bent by another; or straight ribs."""
    wavenumber = 2 * jnp.pi / material.fold_length
    x, y, z = (point * wavenumber).parts
    z *= 1 - material.drape
    bend = jnp.sin(0.31 * x - 0.23 * y + 0.37 * z)
    first = jnp.sin(0.8 * x + 0.5 * y + 0.1 * z + 1.5 * bend)
    second = bend * jnp.sin(0.7 * y - 0.4 * x + 0.5 * z)
    creased = jnp.abs(first) - jnp.abs(second + 0.3 * first)
    waves = 0.6 * (first + second + (1.5 * creased - first - second) * material.crumple)
    ribs = jnp.sin(jnp.where(material.ribs > 0.5, x + y, z + 0.7 * y))
    pixels_a_fold = material.fold_length / (footprint + 1e-6)
    visible = jnp.clip(pixels_a_fold / 4 - 1, 0, 1)
    return jnp.where(material.ribs > 0, ribs, waves) * material.fold_slope / wavenumber * visible
