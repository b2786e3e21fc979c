"""What each kind of room holds, and where each thing belongs."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from sphere_normals.synthetic.rooms import fixtures, furniture, props, shelving, tableware
from sphere_normals.synthetic.rooms.materials import Finish
from sphere_normals.synthetic.rooms.parts import Builder


class Place(IntEnum):
    WALL = 0  # With its back to any wall.
    MIDDLE = auto()  # Away from the walls, and square to them.
    FLOOR = auto()  # Anywhere, at any angle.
    CEILING = auto()
    BESIDE = auto()  # This and the rest are relative to a parent.
    OVER = auto()
    FACING = auto()
    AROUND = auto()  # Drawn up to one of its sides.
    ON = auto()  # On one of its tops, facing the same way.
    STREWN = auto()  # On one of its tops, at any angle.


class Item(NamedTuple):
    kinds: tuple[Builder, ...]  # One of them is drawn.
    place: Place
    copies: int = 1
    children: Sequence["Item"] = ()
    chance: float = 1.0
    alike: bool = False  # Whether the copies are a matching set.


class Plan(NamedTuple):
    side: tuple[float, float]  # The least and greatest length of a wall, in metres.
    floors: tuple[Finish, Finish, Finish]
    walls: tuple[Finish, Finish, Finish]
    items: Sequence[Item]


# fmt: off
_GLASSWARE = (
    tableware.glass_bottle, tableware.glass_bottle, tableware.glass_bottle, tableware.tumbler, tableware.tumbler,
    tableware.goblet, tableware.clear_box,
)
_ORNAMENTS = (
    tableware.vase, props.pot_plant, props.book_pile, props.packet, props.trinket, tableware.bowl, tableware.bottle,
    tableware.figurine,
)
_DISHES = (
    tableware.mug, tableware.bowl, tableware.bottle, tableware.glass_bottle, tableware.tumbler, tableware.tin,
    tableware.groceries, tableware.fruit, props.packet, props.trinket,
)
_STATIONERY = (
    props.papers, props.book_pile, tableware.mug, props.packet, props.cable, props.trinket, tableware.bottle,
    tableware.pen, tableware.ring,
)
_TOOLS = (tableware.pen, tableware.shears, tableware.power_tool, tableware.ring, tableware.tin, props.trinket)
_GRASPABLE = (
    *_TOOLS, tableware.bottle, tableware.bottle, tableware.mug, tableware.mug, tableware.bowl, tableware.tin,
    tableware.groceries, tableware.groceries, tableware.fruit, tableware.figurine, tableware.vase, props.packet,
    props.cable, props.book_pile, props.pot_plant,
)
_TOILETRIES = (
    tableware.bottle, tableware.bottle, tableware.glass_bottle, props.packet, props.folded_towels, tableware.mug,
)
_LITTER = (props.carton, props.bag, props.junk, props.laundry, props.waste_bin, furniture.stool, props.trinket)
_LUMBER = (shelving.slats, shelving.crate, shelving.bicycle, shelving.tangle, shelving.boards, props.junk)
# fmt: on
_CHAIRS = (furniture.chair, furniture.chair, furniture.cantilever_chair)


def _strewn(kinds: tuple[Builder, ...], copies: int) -> Item:
    return Item(kinds, Place.STREWN, copies, chance=0.9)


def _bookshelf(rows: int, ornaments: int) -> Item:
    contents = [Item((props.book_row,), Place.ON, rows), _strewn(_ORNAMENTS, ornaments)]
    return Item((shelving.bookshelf,), Place.WALL, children=contents)


def _cubbies(books: int, ornaments: int) -> Item:
    contents = [Item((props.book_row,), Place.ON, books), _strewn(_ORNAMENTS, ornaments)]
    return Item((shelving.cubbies,), Place.WALL, children=contents)


def _laid_table(things: tuple[Builder, ...], copies: int) -> Item:
    """Some of the things are stacked on boxes."""
    stacks = Item((props.packet,), Place.STREWN, 3, children=[_strewn(things, 1)], chance=0.6)
    return Item((furniture.work_table,), Place.MIDDLE, children=[stacks, _strewn(things, copies)])


def _close_up(things: tuple[Builder, ...]) -> list[Item]:
    return _room(
        _laid_table(things, 36),
        Item((shelving.cubbies, shelving.rack), Place.WALL, children=[_strewn(things, 18)]),
        Item((furniture.work_table, furniture.counter), Place.WALL, children=[
            Item((props.monitor, props.laptop), Place.ON, chance=0.5), _strewn(things, 24),
        ]),
        Item((*_CHAIRS, fixtures.sheet), Place.FLOOR, 3),
    )  # fmt: skip


def _shelves(place: Place, things: tuple[Builder, ...], copies: int) -> Item:
    return Item((fixtures.wall_shelves,), place, children=[_strewn(things, copies)])


def _desk(place: Place) -> Item:
    equipment = [
        Item((props.monitor,), Place.ON, 2, chance=0.75),
        Item((props.keyboard, props.laptop), Place.ON),
        Item((furniture.office_chair, furniture.office_chair, furniture.chair), Place.AROUND),
        _strewn(_STATIONERY, 12),
    ]
    return Item((furniture.desk,), place, children=equipment)


def _counter(place: Place, *neighbours: Item) -> Item:
    things = [Item((props.appliance,), Place.ON), _strewn(_DISHES, 11), *neighbours]
    return Item((furniture.counter,), place, children=things)


def _room(*items: Item) -> list[Item]:
    """The window comes first: the shell is cut where it lands."""
    dressing = [
        Item((fixtures.curtain,), Place.BESIDE, 2, chance=0.6, alike=True),
        Item((fixtures.blinds,), Place.OVER, chance=0.25),
    ]
    return [
        Item((fixtures.window,), Place.WALL, children=dressing),
        Item((fixtures.ceiling_lamp,), Place.CEILING, 2, alike=True),
        *items[:2],
        Item((fixtures.door,), Place.WALL),
        *items[2:],
        Item((fixtures.pillar, fixtures.radiator), Place.WALL, 2, chance=0.6),
        Item((fixtures.picture, fixtures.picture, fixtures.poster), Place.WALL, 4),
        Item((fixtures.wall_screen, fixtures.wall_screen, fixtures.tall_mirror), Place.WALL, chance=0.6),
        Item((props.rug,), Place.MIDDLE, chance=0.6),
        Item(_LITTER, Place.FLOOR, 6, chance=0.7),
        Item((furniture.person,), Place.FLOOR, chance=0.12),
    ]


_PAINTED = (Finish.PLASTER, Finish.PLASTER, Finish.PLASTER)
_SHED = (Finish.PLASTER, Finish.PLANKS, Finish.CORRUGATED)

# fmt: off
ROOMS = {
    "living room": Plan((3.6, 6), (Finish.PLANKS, Finish.PLANKS, Finish.CARPET), _PAINTED, _room(
        Item((furniture.sofa,), Place.WALL, children=[
            Item((props.pillow,), Place.ON, 3),
            _strewn((props.bag, props.laundry, props.book_pile), 1),
            Item((furniture.coffee_table,), Place.FACING, children=[_strewn(_ORNAMENTS + _DISHES, 9)]),
            Item((furniture.night_stand,), Place.BESIDE, children=[
                Item((props.table_lamp,), Place.ON), _strewn(_ORNAMENTS, 2),
            ]),
            Item((furniture.floor_lamp, props.tall_plant), Place.BESIDE),
            _shelves(Place.OVER, _ORNAMENTS, 7),
        ]),
        Item((furniture.sideboard,), Place.WALL, children=[
            Item((props.television,), Place.ON), _strewn(_ORNAMENTS, 6),
        ]),
        _bookshelf(8, 7),
        Item((furniture.armchair, furniture.cantilever_chair), Place.FLOOR, 2),
        Item((furniture.dining_table,), Place.MIDDLE, chance=0.6, children=[
            Item(_CHAIRS, Place.AROUND, 4, alike=True), _strewn(_DISHES + _ORNAMENTS, 9),
        ]),
        Item((furniture.dresser, furniture.sideboard), Place.WALL, children=[_strewn(_ORNAMENTS, 7)]),
        _bookshelf(6, 6),
        Item((props.tall_plant, furniture.floor_lamp), Place.WALL, 3),
    )),
    "bedroom": Plan((3.2, 5), (Finish.PLANKS, Finish.CARPET, Finish.CARPET), _PAINTED, _room(
        Item((furniture.bed,), Place.WALL, children=[
            Item((props.pillow,), Place.ON, 3),
            _strewn((props.laundry, props.bag, props.book_pile, props.folded_towels, props.laptop), 4),
            Item((furniture.night_stand,), Place.BESIDE, 2, alike=True, children=[
                Item((props.table_lamp,), Place.ON), _strewn(_ORNAMENTS, 3),
            ]),
            _shelves(Place.OVER, _ORNAMENTS, 8),
        ]),
        Item((furniture.wardrobe,), Place.WALL, children=[_strewn((props.carton, props.bag), 2)]),
        Item((furniture.dresser,), Place.WALL, children=[
            Item((fixtures.mirror,), Place.OVER, chance=0.6), _strewn(_ORNAMENTS + _TOILETRIES, 9),
        ]),
        _desk(Place.WALL),
        _bookshelf(7, 8),
        Item((fixtures.coats, props.tall_plant, furniture.floor_lamp), Place.WALL, 3),
        Item((furniture.armchair, furniture.cantilever_chair), Place.FLOOR),
    )),
    "kitchen": Plan((3.2, 5.2), (Finish.TILE, Finish.PLANKS, Finish.PAINT), _PAINTED, _room(
        _counter(
            Place.WALL,
            Item((fixtures.wall_cabinet,), Place.OVER),
            Item((furniture.sink,), Place.BESIDE),
            Item((furniture.refrigerator,), Place.BESIDE),
        ),
        _counter(Place.WALL, _shelves(Place.OVER, _DISHES, 10)),
        _counter(Place.WALL, Item((fixtures.wall_cabinet,), Place.OVER)),
        Item((furniture.dining_table,), Place.MIDDLE, children=[
            Item(_CHAIRS, Place.AROUND, 5, alike=True), _strewn(_DISHES + _ORNAMENTS, 14),
        ]),
        Item((shelving.bookshelf,), Place.WALL, children=[_strewn(_DISHES, 14)]),
        Item((fixtures.hanging_towel, props.tall_plant, props.waste_bin), Place.WALL, 3),
    )),
    "bathroom": Plan((2.4, 3.4), (Finish.TILE, Finish.TILE, Finish.PAINT), (Finish.TILE, *_PAINTED[:2]), _room(
        Item((furniture.bathtub,), Place.WALL, children=[
            Item((fixtures.shower_curtain,), Place.OVER, chance=0.7), _strewn((tableware.bottle,), 7),
        ]),
        Item((furniture.sink,), Place.WALL, children=[
            Item((fixtures.mirror,), Place.OVER),
            Item((furniture.filing_cabinet,), Place.BESIDE, children=[_strewn(_TOILETRIES, 8)]),
        ]),
        Item((furniture.toilet,), Place.WALL, children=[
            _shelves(Place.OVER, _TOILETRIES, 12), Item((props.waste_bin,), Place.BESIDE),
        ]),
        Item((shelving.bookshelf,), Place.WALL, children=[_strewn(_TOILETRIES, 16)]),
        _shelves(Place.WALL, _TOILETRIES, 12),
        Item((fixtures.hanging_towel, fixtures.hanging_towel, fixtures.coats), Place.WALL, 4),
        Item((fixtures.glass_screen,), Place.FLOOR, chance=0.3),
        Item((tableware.bottle, props.laundry, props.packet), Place.FLOOR, 6),
    )),
    "office": Plan((3.4, 7.5), (Finish.CARPET, Finish.PAINT, Finish.PLANKS), _PAINTED, _room(
        _desk(Place.WALL),
        _desk(Place.MIDDLE),
        _desk(Place.WALL),
        _bookshelf(8, 4),
        Item((fixtures.whiteboard,), Place.WALL),
        Item((furniture.filing_cabinet,), Place.WALL, 2, children=[_strewn((props.appliance, *_STATIONERY), 3)]),
        Item((furniture.filing_cabinet, props.carton), Place.FLOOR, 2),
        _shelves(Place.WALL, (props.book_row, props.packet), 7),
        Item((props.tall_plant, fixtures.coats, furniture.wardrobe), Place.WALL, 3),
    )),
    "library": Plan((3.6, 6.5), (Finish.CARPET, Finish.PAINT, Finish.PLANKS), _PAINTED, _room(
        _cubbies(16, 4),
        _cubbies(4, 8),
        _cubbies(14, 3),
        _cubbies(2, 3),
        _bookshelf(9, 3),
        _bookshelf(9, 3),
        Item((furniture.sofa, furniture.armchair, furniture.cantilever_chair), Place.MIDDLE, 2),
        Item((furniture.dining_table,), Place.MIDDLE, chance=0.5, children=[
            Item(_CHAIRS, Place.AROUND, 3, alike=True), _strewn(_STATIONERY, 6),
        ]),
    )),
    "workshop": Plan((3.4, 6), (Finish.PAINT, Finish.TILE, Finish.PLASTER), _SHED, _room(
        Item((shelving.rack,), Place.WALL, 2, children=[_strewn((props.carton, props.packet, *_GRASPABLE), 14)]),
        Item((furniture.work_table,), Place.WALL, children=[
            _strewn(_TOOLS, 14), _shelves(Place.OVER, _GRASPABLE, 8),
        ]),
        Item((fixtures.sheet, shelving.slats, shelving.boards), Place.WALL, 7),
        Item(_LUMBER, Place.FLOOR, 16),
        Item((*_CHAIRS, props.tall_plant, props.bag, props.laundry, props.waste_bin), Place.FLOOR, 10),
        Item(_GRASPABLE, Place.FLOOR, 12),
    )),
}
HALLS = {
    "hall": Plan((5, 12), (Finish.CARPET, Finish.TILE, Finish.PLANKS), _PAINTED, _room(
        Item((furniture.dining_table,), Place.MIDDLE, 4, children=[
            Item(_CHAIRS, Place.AROUND, 5, alike=True), _strewn(_DISHES, 2),
        ]),
        Item((furniture.sofa,), Place.WALL, 2),
        _desk(Place.MIDDLE),
        Item((furniture.desk,), Place.MIDDLE, 3, children=[
            Item((props.monitor,), Place.ON, 2), Item((furniture.office_chair,), Place.AROUND),
        ]),
        Item((furniture.sofa, shelving.bookshelf, furniture.counter, furniture.wardrobe), Place.MIDDLE, 4),
        Item((furniture.sideboard, shelving.bookshelf, furniture.counter, furniture.wardrobe), Place.WALL, 6),
        Item((fixtures.door, fixtures.whiteboard, fixtures.pillar), Place.WALL, 6),
        Item((props.tall_plant, props.tall_plant, furniture.armchair, fixtures.pillar), Place.FLOOR, 10),
        Item((furniture.person, props.carton), Place.FLOOR, 4, chance=0.5),
    )),
}
CLOSE_UPS = {
    "table-top": Plan((3, 4.5), (Finish.CARPET, Finish.TILE, Finish.PLANKS), _PAINTED, _close_up(_GRASPABLE)),
    "breakfast": Plan((3, 4.5), (Finish.PAINT, Finish.TILE, Finish.PLANKS), _PAINTED, _close_up(_GRASPABLE + _DISHES)),
    "glassware": Plan((3, 4.5), (Finish.CARPET, Finish.TILE, Finish.PAINT), _SHED, _close_up(_GLASSWARE * 4 + _DISHES)),
}
# fmt: on
PLANS = ROOMS | HALLS | CLOSE_UPS
