"""Furniture made of boards, slats and rods, which depth cameras blur or miss. Each function draws one variant."""

import numpy as np

from sphere_normals.synthetic.rooms.materials import Finish as F
from sphere_normals.synthetic.rooms.parts import Dice, Piece, Top, block, moved, rope, strip, tube, turned


def _shelves(dice: Dice, width: float, levels: int, columns: int) -> Piece:
    depth = dice(0.24, 0.42)
    pitch = dice(0.29, 0.42)
    wood = dice.finish(F.WOOD, F.WOOD, F.PAINT)
    board = dice(0.016, 0.05)
    height = levels * pitch + 0.08
    floors = 0.08 + np.arange(levels + 1) * pitch
    uprights = np.linspace(-1, 1, columns + 1) * (width + board) / 2
    parts = [block(wood, (board, depth + 0.002, height), (x, 0, 0)) for x in uprights]
    parts += [block(wood, (width, depth, board), (0, 0, z - board)) for z in floors]
    parts += [block(wood, (width, 0.01, height), (0, 0.005 - depth / 2, 0))] if dice.chance(0.75) else []
    return Piece("bookshelf", parts, [Top(width, depth, z, headroom=pitch - board) for z in floors[:-1][-5:]])


def bookshelf(dice: Dice) -> Piece:
    return _shelves(dice, dice(0.7, 1.4), dice.count(3, 5), dice.count(1, 2))


def cubbies(dice: Dice) -> Piece:
    """A wall of open compartments."""
    columns = dice.count(3, 6)
    return _shelves(dice, columns * dice(0.32, 0.52), dice.count(3, 6), columns)


def rack(dice: Dice) -> Piece:
    """Thin shelves on four posts, with a brace."""
    width = dice(0.7, 1.5)
    depth = dice(0.3, 0.5)
    pitch = dice(0.32, 0.48)
    post = dice(0.015, 0.045)
    floors = 0.12 + pitch * np.arange(dice.count(3, 5))
    metal = dice.finish(F.METAL, F.PAINT, F.BLACK, F.WOOD)
    x = width / 2
    y = depth / 2
    boards = dice.finish(metal, F.WOOD)
    parts = [block(metal, (post, post, floors[-1]), (i * x, j * y, 0)) for i in (-1, 1) for j in (-1, 1)]
    parts += [block(boards, (width, depth, 0.025), (0, 0, z - 0.025)) for z in floors]
    parts += tube(metal, 0.012, (-x, -y, 0.1), (x, -y, floors[-1]))
    return Piece("shelves", parts, [Top(width, depth, z, headroom=pitch - 0.025) for z in floors])


def slats(dice: Dice) -> Piece:
    """A fence, a crib's side, a ladder or a pallet: upright or level bars on two rails, which may lean."""
    wood = dice.finish(F.WOOD, F.PAINT, F.METAL)
    count = dice.count(6, 14)
    bar = dice(0.012, 0.09)
    pitch = bar + dice(0.015, 0.1)
    length = dice(0.5, 1.4)
    size = (bar, min(bar, dice(0.012, 0.04)), length)
    radius = dice(-0.02, 0.02)
    parts = [block(wood, size, (index * pitch, 0, 0), max(radius, 0.001)) for index in range(count)]
    middle = (count - 1) * pitch / 2
    parts += [block(wood, (count * pitch, 0.03, 0.04), (middle, -0.025, share * length)) for share in (0.08, 0.88)]
    return Piece("otherstructure", moved(parts, (max(dice(-0.4, 0.3), 0), np.pi / 2 * dice.chance(0.5), 0)))


def crate(dice: Dice) -> Piece:
    skin = dice.finish(F.WOOD, F.PLASTIC)
    width, depth, height = dice.triple(0.25, 0.6)
    parts = [block(skin, (width, depth, 0.015))]
    slat = height / 3 * dice(0.4, 0.85)
    for z in np.linspace(0, height - slat, 3):
        parts += [block(skin, (width, 0.012, slat), (0, side * depth / 2, z)) for side in (-1, 1)]
        parts += [block(skin, (0.012, depth, slat), (side * width / 2, 0, z)) for side in (-1, 1)]
    return Piece("box", parts, [Top(width, depth, 0.015)])


def bicycle(dice: Dice) -> Piece:
    """Or any frame of tubes on two wheels."""
    radius = dice(0.2, 0.35)
    tyre = dice(0.03, 0.1)
    base = dice(0.4, 0.6)
    paint = dice.finish(F.PLASTIC, F.METAL)
    radii = radius * np.array((0.96, 1, 0.96))
    flat = (np.pi / 2, 0, 0)
    parts = [turned(F.BLACK, radii, tyre, (x, 0, radius - tyre / 2), 1.2 * tyre, True, flat) for x in (-base, base)]
    for x in (-base, base):
        hub = np.array((x, 0, radius))
        for angle in (dice(0, 1), dice(1.5, 2.5)):
            spoke = 0.9 * radius * np.array((np.cos(angle), 0, np.sin(angle)))
            parts += tube(F.METAL, 0.01, hub - spoke, hub + spoke)
    seat = (-0.3 * base, 0, 2.6 * radius)
    head = (0.7 * base, 0, 2.6 * radius)
    crank = (-0.1 * base, 0, radius)
    joints = [seat, (-base, 0, radius), crank, seat, head, crank]
    parts += tube(paint, dice(0.025, 0.07), *joints)
    parts += tube(F.METAL, 0.03, (base, 0, radius), np.add(head, (0, 0, 0.15)))
    parts += tube(F.BLACK, 0.03, np.add(head, (0, -0.25, 0.15)), np.add(head, (0, 0.25, 0.15)))
    parts.append(block(F.BLACK, (dice(0.25, 0.6), 0.17, 0.08), seat, 0.05))
    return Piece("otherprop", parts)


def tangle(dice: Dice) -> Piece:
    """A hose, pipework or branches: a smooth random curve in space."""
    headings = np.cumsum([dice.triple(-0.5, 0.5) for _ in range(17)], 0) + dice.triple(-1, 1)
    steps = dice(0.05, 0.14) * headings / np.linalg.norm(headings, axis=1, keepdims=True)
    skin = dice.finish(F.PLASTIC, F.METAL, F.WOOD, F.BLACK)
    return Piece("otherprop", moved(rope(skin, [dice(0.012, 0.07)] * 16, np.cumsum(steps, 0))))


def boards(dice: Dice) -> Piece:
    """Planks and poles that lean together."""
    parts = []
    for _ in range(dice.count(2, 7)):
        foot = (dice(-0.3, 0.3), dice(0.1, 0.4), 0)
        top = (dice(-0.3, 0.3), 0, dice(0.6, 1.9))
        parts.append(strip(dice.finish(F.WOOD, F.METAL), foot, top, dice(0.02, 0.25), 0.022, dice(0.001, 0.012)))
    return Piece("otherprop", parts)
