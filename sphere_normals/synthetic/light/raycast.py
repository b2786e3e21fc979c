"""The first hit of each ray among a scene's shapes, which come grouped as (pieces, parts).

A ray visits only the pieces whose bounding boxes it enters, nearest first, and stops once the next box lies behind
its best hit. Unfinished rays wait on a stack, so the work follows the mean number of visits, not the largest.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.rooms.shapes import FAR, Shapes, box_span, intersect, reciprocal

_CPU_CHUNK = 512  # Rays at a time, so that their shapes stay in the cache.
_ACCELERATOR_CHUNKS = 8  # With fewer, the last few rays keep a whole chunk busy; with more, launches cost too much.


class Hit(NamedTuple):
    distance: Float[Array, "..."]  # In lengths of the ray's direction; `FAR` for a miss.
    shape: Int[Array, "..."]  # piece * parts + part

    @property
    def found(self) -> Bool[Array, "..."]:
        return self.distance < FAR / 2


class _Search(NamedTuple):
    stack: Int[Array, "slots"]
    waiting: Int[Array, ""]
    state: Int[Array, "rays 3"]  # The best distance's bits, its shape, and the ticket of the piece to visit next.


def _bits(distance: Array) -> Array:
    """Non-negative floats order like their bits, which leaves the low ones free to carry an index through a `min`."""
    return jax.lax.bitcast_convert_type(distance, jnp.int32)


def _piece_boxes(shapes: Shapes) -> tuple[Vec3, Vec3]:
    used = shapes.half.x > 0
    extent = shapes.extent()
    low = (shapes.center - extent).where(used, FAR).map(lambda part: part.min(-1))
    high = (shapes.center + extent).where(used, -FAR).map(lambda part: part.max(-1))
    return (low + high) / 2, (high - low) / 2


def cast(shapes: Shapes, origin: Vec3, direction: Vec3, active: Bool[Array, "..."] | bool = True) -> Hit:
    """Casts rays of any shape. Those not `active` cost nothing and miss."""
    *columns, active = jnp.broadcast_arrays(*origin.parts, *direction.parts, active)
    rays = jnp.stack(columns, -1).reshape(-1, 6)
    count = active.size
    chunk = min(count, _CPU_CHUNK) if jax.default_backend() == "cpu" else math.ceil(count / _ACCELERATOR_CHUNKS)
    pieces, parts = shapes.half.x.shape
    piece_mask, part_mask = (2 ** (size - 1).bit_length() - 1 for size in (pieces, parts))
    fields, layout = jax.tree.flatten(shapes)
    table = jnp.stack(fields, 1)
    box_center, box_half = (vector[:, None] for vector in _piece_boxes(shapes))
    far = _bits(jnp.float32(FAR))

    def visit(search: _Search) -> _Search:
        bottom = jnp.maximum(search.waiting - chunk, 0)
        live = jnp.arange(chunk) < search.waiting
        index = jnp.where(live, jax.lax.dynamic_slice_in_dim(search.stack, bottom, chunk), count)
        ray = rays.at[index].get(mode="clip").T
        best, shape, ticket = search.state.at[index].get(mode="clip").T
        start, heading = Vec3(*ray[:3]), Vec3(*ray[3:])

        piece = jnp.maximum(ticket, 0) & piece_mask
        nearby = jax.tree.unflatten(layout, jnp.unstack(table.at[piece].get(mode="clip"), axis=1))
        distances = intersect(nearby, start[:, None], heading[:, None])
        nearest = (_bits(distances) & ~part_mask | jnp.arange(parts)).min(1)
        closer = nearest < best
        best = jnp.where(closer, nearest, best)
        shape = jnp.where(closer, piece * parts + (nearest & part_mask), shape)

        # A ticket is a box's distance and its piece, so the smallest one after the last is the next to visit.
        enters, leaves = box_span(start - box_center, reciprocal(heading), box_half)
        tickets = _bits(enters) & ~piece_mask | jnp.arange(pieces)[:, None]
        ticket = jnp.where((enters <= leaves) & (tickets > ticket), tickets, far).min(0)

        unfinished = live & (ticket < best)
        kept = index[jnp.nonzero(unfinished, size=chunk)[0]]
        return _Search(
            jax.lax.dynamic_update_slice_in_dim(search.stack, kept, bottom, 0),
            bottom + unfinished.sum(),
            search.state.at[index].set(jnp.stack([best, shape, ticket], 1), mode="drop"),
        )

    # Ticket 0 sends every ray to piece 0 first: in a room that is the shell, which bounds all later visits.
    state = jnp.zeros((count, 3), jnp.int32).at[:, 0].set(far & ~part_mask)
    search = _Search(jnp.nonzero(active.ravel(), size=count)[0], active.sum(), state)
    best, shape, _ = jax.lax.while_loop(lambda search: search.waiting > 0, visit, search).state.T
    distance = jax.lax.bitcast_convert_type(best & ~part_mask, jnp.float32)
    return Hit(distance.reshape(active.shape), shape.reshape(active.shape))
