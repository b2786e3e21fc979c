"""The plans and the furniture that they name, as tables that a jitted function can index."""

import functools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from sphere_normals.synthetic.labels import LABELS
from sphere_normals.synthetic.rooms.materials import Finish
from sphere_normals.synthetic.rooms.parts import SHARP, Builder, Dice, Piece, Top, block
from sphere_normals.synthetic.rooms.plans import PLANS, Item

SLOTS = 127  # Pieces in a room, beside its shell.
PARTS = 16  # Shapes in a piece.
TOPS = 5
VARIANTS = 32  # Of each kind of piece.


class Models(NamedTuple):
    """Pieces, centred in x and y, with their parts padded to `PARTS`."""

    label: Int[np.ndarray, "*n"]
    low: Float[np.ndarray, "*n 3"]
    high: Float[np.ndarray, "*n 3"]
    tops: Float[np.ndarray, "*n tops 5"]  # The fields of `Top`.
    finish: Int[np.ndarray, "*n parts"]
    matches: Int[np.ndarray, "*n parts"]  # The part whose material each part takes.
    center: Float[np.ndarray, "*n parts 3"]
    rotation: Float[np.ndarray, "*n parts 3 3"]
    half: Float[np.ndarray, "*n parts 3"]
    radius: Float[np.ndarray, "*n parts 3"]
    profile: Float[np.ndarray, "*n parts 5"]  # The fields of `Profile`.


class Slots(NamedTuple):
    """The items of a plan, one row a piece, parents before their children."""

    odds: Float[np.ndarray, "*n kinds"]
    place: Int[np.ndarray, "*n"]
    parent: Int[np.ndarray, "*n"]  # -1 for none.
    matches: Int[np.ndarray, "*n"]  # The slot whose model and materials this one takes.
    chance: Float[np.ndarray, "*n"]


def _model(piece: Piece) -> tuple:
    finish, center, rotation, half, radius, profile = (np.array(column) for column in zip(*piece.parts, strict=True))
    extent = np.array([part.extent for part in piece.parts])
    low, high = (center - extent).min(0), (center + extent).max(0)
    middle = (low + high) / 2 * (1, 1, 0)
    tops = [top._replace(y=top.y - middle[1]) for top in piece.tops] + [Top(0, 0, 0)] * (TOPS - len(piece.tops))
    is_printed = np.isin(finish, (Finish.PRINT, Finish.PACKAGING))
    matches = np.where(is_printed, np.arange(len(finish)), (finish[:, None] == finish).argmax(1))
    unused = block(Finish.PLASTER, (0, 0, 0))._replace(radius=np.full(3, SHARP))
    columns = (finish, matches, center - middle, rotation, half, radius, profile.astype(float))
    padded = [
        np.concatenate([column, np.broadcast_to(np.asarray(blank), (PARTS - len(column), *column.shape[1:]))])
        for column, blank in zip(columns, (0, *unused), strict=True)
    ]
    return LABELS[piece.label], low - middle, high - middle, tops, *padded


def _slots(items: Sequence[Item], kinds: list[Builder]) -> list[tuple]:
    rows: list[tuple] = []

    def add(item: Item, parent: int) -> None:
        first = len(rows)
        odds = [item.kinds.count(kind) for kind in kinds]
        for _ in range(item.copies):
            slot = len(rows)
            rows.append((odds, item.place, parent, first if item.alike else slot, item.chance))
            for child in item.children:
                add(child, slot)

    for item in items:
        add(item, -1)
    if len(rows) > SLOTS:
        raise ValueError(f"a plan holds {len(rows)} pieces, and there is room for {SLOTS}")
    return rows + [(*rows[0][:-1], 0.0)] * (SLOTS - len(rows))


def _kinds(items: Sequence[Item]) -> list[Builder]:
    return list(dict.fromkeys(kind for item in items for kind in (*item.kinds, *_kinds(item.children))))


def _columns(rows: list[tuple], *shape: int) -> list[np.ndarray]:
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    narrowed = [column.astype(np.int32 if column.dtype.kind == "i" else np.float32) for column in columns]
    return [column.reshape(*shape, *column.shape[1:]) for column in narrowed]


@functools.cache
def catalogue() -> tuple[Models, Slots]:
    """Models of shape (kinds, `VARIANTS`) and slots of shape (plans, `SLOTS`)."""
    kinds = _kinds([item for plan in PLANS.values() for item in plan.items])
    models = [
        _model(kind(Dice((zlib.crc32(kind.__name__.encode()), variant))))
        for kind in kinds
        for variant in range(VARIANTS)
    ]
    slots = [row for plan in PLANS.values() for row in _slots(plan.items, kinds)]
    return Models(*_columns(models, len(kinds), VARIANTS)), Slots(*_columns(slots, len(PLANS), SLOTS))
