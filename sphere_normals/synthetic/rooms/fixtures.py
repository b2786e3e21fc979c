"""What is fixed to the walls and the ceiling, built at its own height. Each function draws one variant."""

import numpy as np

from sphere_normals.synthetic.rooms.furniture import cupboard
from sphere_normals.synthetic.rooms.materials import Finish as F
from sphere_normals.synthetic.rooms.parts import Dice, Part, Piece, Top, block, drum, frame, tube


def window(dice: Dice) -> Piece:
    width = dice(0.8, 1.8)
    sill = dice(0.1, 1.2)
    head = dice(1.95, 2.1)
    wood = dice.finish(F.PAINT, F.CERAMIC, F.WOOD)
    bar = dice(0.04, 0.09)
    height = head - sill
    parts = frame(wood, (width, 0.06, height), sill, bar)
    parts += [block(wood, (bar * 0.7, 0.04, height), (x, 0, sill))
              for x in np.linspace(-width / 2, width / 2, dice.count(2, 4))[1:-1]]  # fmt: skip
    parts += [block(wood, (width, 0.03, bar / 2), (0, 0, sill + dice(0.4, 0.75) * height))] * dice.count(0, 1)
    return Piece("window", parts)


def door(dice: Dice) -> Piece:
    width = dice(0.75, 0.95)
    wood = dice.finish(F.WOOD, F.PAINT, F.CERAMIC)
    hinge = -width / 2
    swing = max(dice(-2.5, 1.5), 0)
    along = np.array((np.cos(swing), np.sin(swing), 0))
    parts = frame(wood, (width + 0.16, 0.05, 2.16), -0.075, 0.08)
    parts.append(block(wood, (width, 0.035, 2), along * width / 2 + (hinge, 0, 0), turn=(0, 0, swing)))
    knob = along * (width - 0.08) + (hinge, 0, 1.02)
    out = np.array((-along[1], along[0], 0)) * 0.06
    return Piece("door", parts + tube(F.METAL, 0.02, knob, knob + out, knob + out - along * 0.12))


def _pleats(dice: Dice, width: float, bottom: float, top: float) -> list[Part]:
    """Cloth hanging in a zigzag of rounded folds."""
    xs = np.cumsum([dice(0.6, 1.4) for _ in range(17)])
    xs = xs / xs[-1] * width
    swing = dice(0.02, 0.06)
    round_folds = dice(0.01, 0.05)
    corners = np.array([(x, (-1) ** index * swing * dice(0.4, 1.2)) for index, x in enumerate(xs)])
    return [
        block(F.FABRIC, (np.hypot(*step) + round_folds, round_folds, top - bottom), (*(start + step / 2), bottom),
              (0.06, 0.06, 0.002), (0, dice(-0.006, 0.006), np.arctan2(step[1], step[0])))
        for start, step in zip(corners, np.diff(corners, axis=0), strict=False)
    ]  # fmt: skip


def curtain(dice: Dice) -> Piece:
    if dice.chance(0.5):
        hem = dice(0.03, 0.5)
        return Piece("curtain", [block(F.DRAPE, (dice(0.5, 1.6), 0.14, 2.12 - hem), (0, 0, hem), 0.03)])
    return Piece("curtain", _pleats(dice, dice(0.45, 1.2), dice(0.03, 0.5), 2.12))


def shower_curtain(dice: Dice) -> Piece:
    return Piece("shower curtain", _pleats(dice, dice(0.6, 1), 0.6, 2))


def blinds(dice: Dice) -> Piece:
    width = dice(0.9, 1.5)
    pitch = dice(0.04, 0.07)
    tilt = dice(0.3, 1.3)
    slats = [block(F.PAINT, (width, pitch, 0.004), (0, 0, 2.05 - row * pitch), turn=(tilt, 0, 0)) for row in range(15)]
    return Piece("blinds", [*slats, block(F.PAINT, (width, 0.17, 0.05), (0, -0.04, 2.08))])


def _panel(dice: Dice, label: str, face: F, width: float, height: float) -> Piece:
    z = dice(1.45, 1.7) - height / 2
    depth = dice(0.015, 0.05)
    border = frame(dice.finish(F.WOOD, F.BLACK, F.METAL, F.PAINT), (width, depth, height), z, dice(0.01, 0.06))
    return Piece(label, [block(face, (width - 0.01, depth / 2, height - 0.01), (0, -depth / 4, z + 0.005)), *border])


def picture(dice: Dice) -> Piece:
    return _panel(dice, "picture", F.PRINT, dice(0.25, 1), dice(0.25, 0.8))


def mirror(dice: Dice) -> Piece:
    return _panel(dice, "mirror", F.MIRROR, dice(0.4, 0.9), dice(0.5, 0.8))


def tall_mirror(dice: Dice) -> Piece:
    return _panel(dice, "mirror", F.MIRROR, dice(0.4, 1.3), dice(1, 1.5))


def wall_screen(dice: Dice) -> Piece:
    width = dice(0.6, 1.6)
    z = dice(0.9, 1.3)
    case = block(F.BLACK, (width, dice(0.04, 0.12), 0.58 * width), (0, 0, z), 0.004)
    size = (width - 0.03, 0.004, 0.58 * width - 0.03)
    at = (0, case.half[1], z + 0.015)
    return Piece("television", [case, block(dice.finish(F.SCREEN, F.SCREEN, F.DISPLAY), size, at)])


def glass_screen(dice: Dice) -> Piece:
    """A framed pane that stands free, as beside a shower or between desks."""
    size = (dice(0.6, 1.2), 0.03, dice(1.2, 2))
    border = frame(dice.finish(F.METAL, F.PAINT), size, 0, dice(0.02, 0.05))
    return Piece("otherstructure", [block(F.GLASS, (size[0] - 0.01, 0.008, size[2] - 0.01)), *border])


def sheet(dice: Dice) -> Piece:
    """A corrugated panel or a hanging cloth, as large as a door or two."""
    skin = dice.finish(F.CORRUGATED, F.DRAPE, F.CORRUGATED, F.CRUMPLED)
    return Piece("otherstructure", [block(skin, (dice(0.7, 2.2), 0.12, dice(1.2, 2.3)), radius=0.02)])


def whiteboard(dice: Dice) -> Piece:
    return _panel(dice, "whiteboard", F.PAPER, dice(0.9, 1.8), dice(0.7, 1.1))


def poster(dice: Dice) -> Piece:
    size = (dice(0.15, 0.6), 0.002, dice(0.2, 0.6))
    return Piece("paper", [block(dice.finish(F.PRINT, F.PAPER), size, (0, 0, dice(1, 1.6)))])


def wall_shelves(dice: Dice) -> Piece:
    width = dice(0.6, 1.4)
    depth = dice(0.2, 0.3)
    wood = dice.finish(F.WOOD, F.PAINT, F.METAL)
    floors = dice(1.15, 1.4) + 0.36 * np.arange(dice.count(1, 3))
    parts = [block(wood, (width, depth, 0.025), (0, 0, z - 0.025)) for z in floors]
    for z in floors:
        for x in (0.1 - width / 2, width / 2 - 0.1):
            parts += tube(F.METAL, 0.015, (x, 0.01 - depth / 2, z - 0.15), (x, depth / 4, z - 0.03))
    return Piece("shelves", parts, [Top(width, depth, z, headroom=0.33) for z in floors])


def wall_cabinet(dice: Dice) -> Piece:
    return Piece("cabinet", cupboard(dice, (dice(0.7, 1.6), 0.35, dice(0.5, 0.65)), dice.count(2, 3), 1, 1.5))


def radiator(dice: Dice) -> Piece:
    fins = dice.count(8, 14)
    pitch = dice(0.05, 0.08)
    height = dice(0.45, 0.7)
    parts = [block(F.CERAMIC, (pitch * 0.6, 0.11, height), (fin * pitch, 0, 0.12), 0.02) for fin in range(fins)]
    for z in (0.17, 0.07 + height):
        parts += tube(F.CERAMIC, 0.04, (0, 0, z), ((fins - 1) * pitch, 0, z))
    return Piece("otherstructure", parts)


def hanging_towel(dice: Dice) -> Piece:
    width = dice(0.3, 0.55)
    drop = dice(0.35, 0.7)
    z = dice(1.1, 1.5)
    rail = tube(F.METAL, 0.018, (-width / 2 - 0.08, 0, z - 0.02), (width / 2 + 0.08, 0, z - 0.02))
    return Piece("towel", [block(F.CLOTH, (width, 0.06, drop), (0, 0, z - drop), 0.025), *rail])


def coats(dice: Dice) -> Piece:
    parts = []
    for hook in range(dice.count(1, 4)):
        drop = dice(0.6, 1.1)
        at = (0.2 * hook, dice(0, 0.05), 1.75 - drop)
        turn = (0, dice(-0.1, 0.1), dice(-0.4, 0.4))
        parts.append(block(F.CLOTH, (dice(0.25, 0.45), dice(0.1, 0.2), drop), at, (0.2, 0.1, 0.3), turn))
    return Piece("clothes", parts)


def pillar(dice: Dice) -> Piece:
    width, depth = dice(0.15, 0.9), dice(0.1, 0.7)
    return Piece("wall", [drum(F.PLASTER, depth + 0.1, 4) if dice.chance(0.2) else block(F.PLASTER, (width, depth, 4))])


def ceiling_lamp(dice: Dice) -> Piece:
    width = dice(0.3, 0.55)
    drop = dice(0.15, 0.4)
    if dice.chance(0.4):
        return Piece("lamp", [block(F.GLOW, (dice(0.5, 1.2), width, 0.06), radius=0.01)])
    shade = drum(F.GLOW, width, dice(0.12, 0.25), shoulder=dice(0.002, 0.12))
    return Piece("lamp", [shade, drum(F.BLACK, 0.012, drop, (0, 0, 0.11))])
