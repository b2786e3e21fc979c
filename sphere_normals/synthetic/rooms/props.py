"""Things that lie on floors, tables and shelves. Each function draws one variant."""

import numpy as np

from sphere_normals.synthetic.rooms.materials import Finish as F
from sphere_normals.synthetic.rooms.parts import Dice, Piece, Top, blob, block, drum, rim, rope, strip, tube, turned


def rug(dice: Dice) -> Piece:
    corner = max(dice(-1, 0.5), 0.01)
    size = (dice(0.7, 2.4), dice(0.5, 1.6), 0.009)
    return Piece("floor mat", [block(F.CARPET, size, radius=(corner, corner, 0.004))])


def pillow(dice: Dice) -> Piece:
    width = dice(0.35, 0.6)
    depth = dice(0.3, 0.42)
    lean = -max(dice(-0.6, 1.3), 0)
    size = (width, depth, dice(0.11, 0.18))
    at = (0, 0, -depth / 2.4 * np.sin(lean))
    return Piece("pillow", [block(F.FABRIC, size, at, (0.14, 0.14, 0.1), (lean, 0, dice(-0.2, 0.2)))])


def book_row(dice: Dice) -> Piece:
    parts = []
    x = 0.0
    for _ in range(dice.count(4, 16)):
        thickness = dice(0.015, 0.05)
        depth = dice(0.13, 0.2)
        cover = dice.finish(F.PACKAGING, F.PRINT, F.PAPER)
        parts.append(block(cover, (thickness, depth, dice(0.17, 0.26)), (x + thickness / 2, depth / 2, 0), 0.002))
        x += thickness + 0.001
    return Piece("books", parts)


def book_pile(dice: Dice) -> Piece:
    parts = []
    z = 0.0
    for _ in range(dice.count(1, 5)):
        size = (dice(0.13, 0.22), dice(0.18, 0.29), dice(0.01, 0.045))
        parts.append(block(F.PRINT, size, (dice(-0.02, 0.02), 0, z), 0.002, (0, 0, dice(-0.3, 0.3))))
        z += size[2]
    return Piece("books", parts)


def papers(dice: Dice) -> Piece:
    sheets = [
        block(F.PAPER, (0.21, 0.297, 0.002), (dice(-0.05, 0.05), 0, 0.002 * sheet), turn=(0, 0, dice(-0.5, 0.5)))
        for sheet in range(dice.count(1, 3))
    ]
    return Piece("paper", sheets)


def _box(dice: Dice, size: np.ndarray) -> Piece:
    skin = dice.finish(F.PRINT, F.PACKAGING, F.PACKAGING, F.PLASTIC, F.WOOD, F.BLACK)
    if dice.chance(0.2):
        return Piece("box", [*rim(skin, size, 0, 0.008), block(skin, (size[0] - 0.01, size[1] - 0.01, 0.01))])
    lid = Top(size[0] + 0.04, size[1] + 0.04, size[2])  # Things may overhang it.
    return Piece("box", [block(skin, size, radius=max(dice(-0.02, 0.015), 0.001))], [lid])


def packet(dice: Dice) -> Piece:
    return _box(dice, dice.triple(0.04, 0.24))


def carton(dice: Dice) -> Piece:
    return _box(dice, dice.triple(0.2, 0.6))


def waste_bin(dice: Dice) -> Piece:
    skin = dice.finish(F.PLASTIC, F.METAL, F.BLACK)
    radius = dice(0.11, 0.2)
    return Piece("otherfurniture", [turned(skin, radius * np.array((0.8, 0.9, 1)), dice(0.25, 0.6), wall=0.008)])


def _plant(dice: Dice, size: float) -> Piece:
    pot = 0.3 * size
    slender = dice(0.1, 0.55)
    parts = [drum(dice.finish(F.CERAMIC, F.PLASTIC), pot, pot, shoulder=0.01), drum(F.WOOD, 0.02 * size, 0.85 * size)]
    for _ in range(14):
        angle = dice(0, 2 * np.pi)
        rise = dice(-0.3, 1.2)
        length = size * dice(0.25, 0.45)
        reach = 0.5 * length * np.cos(rise)
        at = (reach * np.cos(angle), reach * np.sin(angle), size * dice(0.4, 0.95))
        parts.append(blob(F.LEAF, (length, length * slender, 0.008), at, (dice(-0.6, 0.6), -rise, angle)))
    return Piece("otherprop", parts)


def pot_plant(dice: Dice) -> Piece:
    return _plant(dice, dice(0.2, 0.5))


def tall_plant(dice: Dice) -> Piece:
    return _plant(dice, dice(0.7, 1.4))


def table_lamp(dice: Dice) -> Piece:
    height = dice(0.2, 0.38)
    skin = dice.finish(F.METAL, F.CERAMIC, F.BLACK)
    radii = dice(0.09, 0.17) * np.linspace(1, dice(0.5, 1), 3)
    shade = turned(dice.finish(F.GLOW, F.FABRIC), radii, dice(0.12, 0.22), (0, 0, height), wall=0.004, pipe=True)
    return Piece("lamp", [drum(skin, 0.13, 0.02), drum(skin, dice(0.015, 0.12), height, shoulder=0.08), shade])


def _screen(dice: Dice, width: float) -> Piece:
    height = width * dice(0.56, 0.8)
    lift = dice(0.05, 0.16)
    turn = (dice(0, 0.18), 0, 0)
    case = dice.finish(F.BLACK, F.BLACK, F.PLASTIC)
    bezel = dice(0.015, 0.06)
    face = dice.finish(F.SCREEN, F.SCREEN, F.DISPLAY)
    parts = [
        block(case, (width, 0.04, height), (0, 0, lift), 0.005, turn),
        block(face, (width - bezel, 0.04, height - bezel), (0, 0.002, lift + bezel / 2), turn=turn),
        block(case, (0.07, 0.03, lift + height / 2), (0, -0.045, 0), 0.01),
        block(case, (0.4 * width, 0.2, 0.015), radius=(0.1, 0.1, 0.005)),
    ]
    return Piece("television", parts)


def television(dice: Dice) -> Piece:
    return _screen(dice, dice(0.7, 1.25))


def monitor(dice: Dice) -> Piece:
    return _screen(dice, dice(0.38, 0.65))


def laptop(dice: Dice) -> Piece:
    width = dice(0.28, 0.38)
    case = dice.finish(F.BLACK, F.METAL)
    lean = dice(0.02, 0.12)
    lid = strip(dice.finish(F.SCREEN, F.DISPLAY), (0, -0.11, 0.015), (0, -0.11 - lean, 0.22), width, 0.008, 0.003)
    return Piece("otherprop", [block(case, (width, 0.23, 0.018), radius=0.005), lid])


def keyboard(dice: Dice) -> Piece:
    case = dice.finish(F.BLACK, F.PAPER)
    rows = [block(case, (0.41, 0.016, 0.01), (0, 0.021 * row, 0.018 - 0.001 * row), 0.003) for row in range(-2, 3)]
    mouse = blob(case, (0.06, 0.11, 0.05), (0.3, 0, -0.012))
    return Piece("otherprop", [block(case, (0.44, 0.15, 0.018), radius=0.005), *rows, mouse])


def appliance(dice: Dice) -> Piece:
    width, depth, height = dice(0.2, 0.5), dice(0.2, 0.38), dice(0.18, 0.36)
    body = block(dice.finish(F.METAL, F.PLASTIC, F.CERAMIC), (width, depth, height), radius=dice(0.004, 0.05))
    front = block(F.BLACK, (0.65 * width, 0.012, 0.6 * height), (-0.06 * width, depth / 2, 0.2 * height), 0.004)
    return Piece("otherprop", [body, front])


def bag(dice: Dice) -> Piece:
    skin = dice.finish(F.CLOTH, F.CRUMPLED, F.BLACK)
    width, height = dice.triple(0.25, 0.45)[:2]
    parts = [
        block(skin, (width, dice(0.12, 0.24), height), radius=dice(0.04, 0.14), turn=(dice(0, 0.4), 0, 0)),
        block(skin, (0.7 * width, 0.1, 0.5 * height), (0, 0.1, 0.04), 0.05),
        *tube(F.BLACK, 0.018, (-0.08, 0, height - 0.04), (-0.05, 0, height + 0.08), (0.08, 0, height - 0.04)),
    ]
    return Piece("bag", parts)


def laundry(dice: Dice) -> Piece:
    lumps = [
        blob(F.CLOTH, (dice(0.2, 0.45), dice(0.15, 0.3), dice(0.08, 0.18)), (*dice.triple(-0.1, 0.1)[:2], -0.03),
             (dice(-0.2, 0.2), 0, dice(0, 3)))
        for _ in range(dice.count(2, 5))
    ]  # fmt: skip
    return Piece("clothes", lumps)


def folded_towels(dice: Dice) -> Piece:
    size = (dice(0.2, 0.3), dice(0.16, 0.22), 0.045)
    return Piece("towel", [block(F.FABRIC, size, (0, 0, 0.04 * level), 0.022) for level in range(dice.count(1, 4))])


def cable(dice: Dice) -> Piece:
    headings = np.cumsum([dice(-0.9, 0.9) for _ in range(12)])
    points = np.cumsum(0.05 * np.stack([np.cos(headings), np.sin(headings), 0 * headings], 1), 0) + np.array(
        (0, 0, 0.005)
    )
    return Piece("otherprop", rope(dice.finish(F.BLACK, F.PLASTIC), [dice(0.005, 0.012)] * 11, points))


def _jumble(dice: Dice, size: float) -> Piece:
    """Shapes at any angle, so that a network cannot count on everything being upright."""
    parts = []
    for _ in range(dice.count(1, 10)):
        sides = size * dice.triple(0.25, 1) ** 2
        radius = np.maximum(sides * dice.triple(0, 1.2), 0.001) if dice.chance(0.5) else 0.002
        at = size * dice.triple(-0.3, 0.3) * (1, 1, 0.5) + (0, 0, 0.15 * size)
        skin = dice.finish(F.PACKAGING, F.PLASTIC, F.WOOD, F.FABRIC, F.METAL, F.ORGANIC)
        turn = dice.triple(-3, 3)
        if dice.chance(0.25):
            radii = sides[0] * dice.triple(0.35, 0.6)
            wall = size * dice(0.01, 0.2)
            parts.append(turned(skin, radii, sides[2], at, wall, dice.chance(0.5), turn))
        else:
            parts.append(block(skin, sides, at, radius, turn))
    return Piece("otherprop", parts)


def trinket(dice: Dice) -> Piece:
    return _jumble(dice, dice(0.1, 0.25))


def junk(dice: Dice) -> Piece:
    return _jumble(dice, dice(0.3, 0.8))
