"""Furniture that stands on the floor. Each function draws one variant."""

from itertools import pairwise

import numpy as np

from sphere_normals.synthetic.rooms.materials import Finish as F
from sphere_normals.synthetic.rooms.parts import Dice, Part, Piece, Top, blob, block, drum, legs, rim, strip, tube


def _upholstered(dice: Dice, label: str, seats: int) -> Piece:
    seat = dice(0.5, 0.75)
    depth = dice(0.75, 1)
    height = dice(0.38, 0.48)
    arm = dice(0.08, 0.25)
    width = seats * seat
    lift = dice(0.03, 0.16)
    soft = dice(0.02, 0.1)
    back = dice(0.65, 0.95)
    cover = dice.finish(F.FABRIC, F.FABRIC, F.FABRIC, F.BLACK)
    arm_height = dice(0.5, back)
    lean = dice(0.05, 0.35)
    parts = [
        block(cover, (width + arm, depth - 0.04, height - lift - 0.12), (0, 0, lift), 0.03),
        block(cover, (width + arm, 0.18, back - lift), (0, 0.09 - depth / 2, lift), soft),
        *(block(cover, (arm, depth, arm_height - lift), (i * (width + arm) / 2, 0, lift), soft) for i in (-1, 1)),
        *legs(dice, dice.finish(F.WOOD, F.METAL), width + arm, depth, lift),
    ]
    puff = dice(0.04, 0.2)
    for x in (np.arange(seats) - (seats - 1) / 2) * seat:
        parts.append(block(cover, (seat, depth - 0.15, 0.16), (x, 0.09, height - 0.15), (puff, puff, 0.06)))
        at = (x, 0.24 - depth / 2, height - 0.03)
        parts.append(block(cover, (seat, 0.18, back - height + 0.1), at, (puff, 0.08, puff), (lean, 0, 0)))
    return Piece(label, parts, [Top(width, depth - 0.3, height - 0.02, 0.12)])


def sofa(dice: Dice) -> Piece:
    return _upholstered(dice, "sofa", dice.count(2, 3))


def armchair(dice: Dice) -> Piece:
    return _upholstered(dice, "chair", 1)


def chair(dice: Dice) -> Piece:
    width = dice(0.38, 0.48)
    height = dice(0.42, 0.48)
    top = dice(0.78, 1)
    lean = dice(0.02, 0.1)
    wood = dice.finish(F.WOOD, F.WOOD, F.METAL, F.PAINT)
    seat = dice.finish(wood, F.FABRIC, F.PLASTIC, F.BLACK)
    y = 0.02 - width / 2
    parts = [block(seat, (width, width, dice(0.02, 0.06)), (0, 0, height), (0.05, 0.05, 0.015))]
    parts += legs(dice, wood, width, width, height)
    posts = dice.count(2, 6)
    for x in np.linspace(y, -y, posts):
        parts.append(strip(wood, (x, y, height), (x, y - lean, top), 0.028, 0.022, dice(0.002, 0.02)))
    parts.append(strip(seat, (0, y - lean * 0.8, top - dice(0.06, 0.35)), (0, y - lean, top), width, 0.035, 0.015))
    return Piece("chair", parts + [tube(wood, 0.02, (i * y, y, 0.2), (i * y, -y, 0.2))[0] for i in (-1, 1)])


def cantilever_chair(dice: Dice) -> Piece:
    """A curved shell on two bent runners."""
    width = dice(0.42, 0.62)
    height = dice(0.36, 0.46)
    reach = dice(0.22, 0.36)
    thickness = dice(0.025, 0.09)
    shell = dice.finish(F.FABRIC, F.PLASTIC, F.BLACK)
    metal = dice.finish(F.METAL, F.WOOD)
    bar = dice(0.02, 0.05)
    profile = [np.array((0, reach, height))]
    heading = -0.25
    bend = dice(0.28, 0.36)
    for length in (0.22, 0.13, 0.09, 0.09, dice(0.1, 0.2), dice(0.12, 0.3)):
        profile.append(profile[-1] + length * np.array((0, -np.cos(heading), np.sin(heading))))
        heading += bend
    parts = [strip(shell, start, end, width, thickness, thickness / 3) for start, end in pairwise(profile)]
    arm = height + max(dice(-0.15, 0.22), 0)
    runner = [
        (-reach, 0.02),
        (reach - 0.06, 0.02),
        (reach, 0.1),
        (reach, arm - 0.08),
        (reach - 0.08, arm),
        (-reach, arm),
    ]
    for x in (-width / 2 - bar / 2, width / 2 + bar / 2):
        parts += tube(metal, bar, *((x, y, z) for y, z in runner))
    return Piece("chair", parts)


def office_chair(dice: Dice) -> Piece:
    width = dice(0.44, 0.52)
    height = dice(0.42, 0.52)
    cover = dice.finish(F.FABRIC, F.BLACK)
    parts = [
        block(cover, (width, width, 0.08), (0, 0, height), (0.12, 0.12, 0.04)),
        block(cover, (width, 0.08, dice(0.3, 0.6)), (0, -0.27, height + 0.15), (0.15, 0.04, 0.12), (0.12, 0, 0)),
        drum(F.METAL, 0.05, height - 0.1, (0, 0, 0.1)),
        *tube(F.BLACK, 0.05, (0, 0, height - 0.03), (0, -0.3, height), (0, -0.32, height + 0.3)),
    ]
    for angle in np.arange(5) * 2 * np.pi / 5:
        parts += tube(F.BLACK, 0.04, (0, 0, 0.12), (0.3 * np.cos(angle), 0.3 * np.sin(angle), 0.03))
    for x in (-0.29, 0.29) if dice.chance(0.6) else ():
        parts += tube(F.BLACK, 0.04, (0.8 * x, -0.1, height), (x, -0.12, height + 0.25), (x, 0.15, height + 0.25))
    return Piece("chair", parts)


def stool(dice: Dice) -> Piece:
    width, height = dice(0.3, 0.55), dice(0.35, 0.5)
    if dice.chance(0.5):
        return Piece("otherfurniture", [block(F.FABRIC, (width, width, height), radius=dice(0.03, 0.25))])
    return Piece("chair", [drum(F.WOOD, width, 0.04, (0, 0, height)), *legs(dice, F.WOOD, 0.25, 0.25, height)])


_TABLE_TOPS = (F.WOOD, F.WOOD, F.WOOD, F.PAINT, F.PAINT, F.BLACK)


def _table(dice: Dice, label: str, width: float, depth: float, height: float, tops: tuple = _TABLE_TOPS) -> Piece:
    surface = dice.finish(*tops)
    thickness = dice(0.018, 0.06)
    under = height - thickness
    corner = max(dice(-0.15, 0.1), 0.002)
    if label == "table" and dice.chance(0.2):
        parts = [drum(surface, depth, thickness, (0, 0, under)), drum(F.METAL, 0.07, under), drum(F.METAL, 0.4, 0.03)]
        return Piece(label, parts, [Top(0.7 * depth, 0.7 * depth, height)])
    parts = [block(surface, (width, depth, thickness), (0, 0, under), (corner, corner, 0.004))]
    if dice.chance(0.7):
        parts += legs(dice, dice.finish(surface, F.METAL), width, depth, under)
        parts += rim(surface, (width - 0.1, depth - 0.1, 0.07), under - 0.07, 0.02) if dice.chance(0.5) else []
    else:
        parts += [block(surface, (w, depth - 0.05, under), (i * (width - w - 0.04) / 2, 0, 0))
                  for i, w in ((-1, 0.03), (1, dice(0.03, 0.35 * width)))]  # fmt: skip
    return Piece(label, parts, [Top(width, depth, height)])


def dining_table(dice: Dice) -> Piece:
    return _table(dice, "table", dice(1.1, 1.9), dice(0.75, 1.05), dice(0.72, 0.78))


def coffee_table(dice: Dice) -> Piece:
    return _table(dice, "table", dice(0.7, 1.3), dice(0.5, 0.75), dice(0.33, 0.5), (*_TABLE_TOPS, F.GLASS))


def work_table(dice: Dice) -> Piece:
    """Bare, or under a cloth, a mat or a sheet of paper."""
    covers = (F.WOOD, F.WOOD, F.PAINT, F.PAINT, F.PLASTER, F.FABRIC, F.CARPET, F.PRINT, F.TILE, F.PLASTIC, F.BLACK)
    return _table(dice, "desk", dice(1, 1.7), dice(0.7, 1.1), dice(0.45, 0.85), covers)


def desk(dice: Dice) -> Piece:
    return _table(dice, "desk", dice(1.2, 2), dice(0.65, 0.9), dice(0.7, 0.78))


def cupboard(dice: Dice, size: tuple[float, float, float], columns: int, rows: int, z: float = 0) -> list[Part]:
    """A carcass with a grid of doors or drawers and their handles: at most 6, in at most 14 parts."""
    width, depth, height = size
    body = dice.finish(F.WOOD, F.WOOD, F.PAINT, F.PAINT, F.BLACK)
    plinth = 0 if z else dice(0.03, 0.1)
    parts = [block(body, (width, depth - 0.04, height - plinth), (0, -0.02, z + plinth), dice(0.001, 0.006))]
    parts += [block(body, (width - 0.02, depth - 0.1, plinth), (0, -0.05, 0))] if plinth else []
    if dice.chance(0.15):
        return parts
    across = width / columns
    up = (height - plinth) / rows
    gap = dice(0.004, 0.03)
    handle = (dice(0.03, 0.2), 0.025, 0.015) if up < 1.2 * across else (0.015, 0.025, dice(0.03, 0.2))
    for x in (np.arange(columns) + 0.5) * across - width / 2:
        for base in z + plinth + np.arange(rows) * up:
            parts.append(block(body, (across - gap, 0.018, up - gap), (x, depth / 2 - 0.033, base + gap / 2)))
            parts.append(block(F.METAL, handle, (x, depth / 2 - 0.012, base + 0.55 * up), 0.007))
    return parts


def _chest(dice: Dice, label: str, size: tuple[float, float, float], columns: int, rows: int) -> Piece:
    return Piece(label, cupboard(dice, size, columns, rows), [Top(size[0], size[1] - 0.04, size[2], -0.02)])


def sideboard(dice: Dice) -> Piece:
    return _chest(dice, "cabinet", (dice(1, 2), dice(0.38, 0.55), dice(0.42, 0.85)), dice.count(2, 3), dice.count(1, 2))


def filing_cabinet(dice: Dice) -> Piece:
    return _chest(dice, "cabinet", (dice(0.4, 0.9), dice(0.4, 0.65), dice(0.55, 1.3)), 1, dice.count(1, 4))


def dresser(dice: Dice) -> Piece:
    return _chest(dice, "dresser", (dice(0.8, 1.4), dice(0.42, 0.55), dice(0.75, 1.15)), dice.count(1, 2), 3)


def night_stand(dice: Dice) -> Piece:
    return _chest(dice, "night stand", (dice(0.4, 0.55), dice(0.38, 0.48), dice(0.45, 0.62)), 1, dice.count(1, 3))


def wardrobe(dice: Dice) -> Piece:
    return _chest(dice, "cabinet", (dice(0.9, 1.8), dice(0.5, 0.65), dice(1.8, 2.1)), dice.count(2, 3), 1)


def refrigerator(dice: Dice) -> Piece:
    return _chest(dice, "refrigerator", (dice(0.58, 0.8), dice(0.6, 0.7), dice(1.4, 1.95)), 1, 2)


def counter(dice: Dice) -> Piece:
    width = dice(1.1, 2.1)
    worktop = block(dice.finish(F.WOOD, F.TILE, F.BLACK, F.PAINT), (width, 0.63, 0.04), (0, 0.015, 0.86), 0.005)
    splashback = block(F.TILE, (width, 0.012, dice(0.08, 0.5)), (0, -0.294, 0.9))
    parts = cupboard(dice, (width, 0.6, 0.86), dice.count(2, 3), dice.count(1, 2))
    return Piece("counter", [*parts, worktop, splashback], [Top(width, 0.58, 0.9, 0.02)])


def bed(dice: Dice) -> Piece:
    width = dice(0.95, 1.8)
    height = dice(0.45, 0.6)
    wood = dice.finish(F.WOOD, F.PAINT, F.FABRIC)
    covered = dice(1.2, 1.6)
    parts = [
        block(wood, (width + 0.06, 2.02, 0.2), (0, 0, 0.12), 0.01),
        block(wood, (width + 0.1, 0.06, dice(0.8, 1.25)), (0, -1.03, 0), dice(0.002, 0.03)),
        block(F.FABRIC, (width, 2, height - 0.3), (0, 0, 0.3), 0.06),
        block(F.CLOTH, (width + 0.14, covered, dice(0.2, 0.3)), (0, 1.06 - covered / 2, height - 0.16), 0.1),
        *legs(dice, wood, width, 2, 0.12),
    ]
    return Piece("bed", parts, [Top(width, 0.5, height - 0.03, -0.72), Top(width - 0.2, 1, height + 0.05, 0.4)])


def toilet(dice: Dice) -> Piece:
    height = dice(0.38, 0.44)
    parts = [
        block(F.CERAMIC, (0.24, 0.45, 0.3), (0, -0.03, 0), (0.1, 0.12, 0.01)),
        block(F.CERAMIC, (0.37, 0.5, 0.4), (0, 0.08, height - 0.39), (0.18, 0.22, 0.17)),
        block(F.CERAMIC, (0.39, 0.5, 0.06), (0, 0.09, height - 0.03), (0.19, 0.22, 0.015)),
        block(F.CERAMIC, (dice(0.36, 0.46), 0.19, dice(0.34, 0.45)), (0, -0.25, height - 0.04), dice(0.015, 0.06)),
    ]
    return Piece("toilet", parts)


def _basin(size: tuple[float, float, float], z: float, wall: float) -> list[Part]:
    width, depth, height = size
    y = (wall - depth) / 2
    top = z + height
    tap = tube(F.METAL, 0.025, (0, y, top), (0, y, top + 0.16), (0, y + 0.08, top + 0.2), (0, y + 0.15, top + 0.15))
    bottom = block(F.CERAMIC, (width - 0.02, depth - 0.02, height / 3), (0, 0, z), 0.02)
    return [*rim(F.CERAMIC, size, z, wall, wall / 2), bottom, *tap]


def sink(dice: Dice) -> Piece:
    width, depth = dice(0.5, 0.85), dice(0.42, 0.58)
    stand = cupboard(dice, (width, depth, 0.72), 2, 1) if dice.chance(0.6) else [drum(F.CERAMIC, 0.2, 0.72)]
    return Piece("sink", _basin((width, depth, 0.17), 0.72, dice(0.03, 0.07)) + stand)


def bathtub(dice: Dice) -> Piece:
    width, depth, height = dice(1.45, 1.75), dice(0.7, 0.8), dice(0.5, 0.6)
    ledge = Top(width, 0.12, height, 0.04 - depth / 2)
    return Piece("bathtub", _basin((width, depth, height), 0, dice(0.08, 0.12)), [ledge])


def floor_lamp(dice: Dice) -> Piece:
    height = dice(1.2, 1.6)
    metal = dice.finish(F.METAL, F.BLACK, F.WOOD)
    shade = drum(
        dice.finish(F.GLOW, F.GLOW, F.PAINT), dice(0.2, 0.42), dice(0.18, 0.32), (0, 0, height), dice(0, 0.1) + 0.001
    )
    return Piece("lamp", [drum(metal, 0.28, 0.03), drum(metal, dice(0.018, 0.04), height), shade])


def person(dice: Dice) -> Piece:
    parts = [
        block(F.CLOTH, (dice(0.34, 0.44), dice(0.2, 0.28), 0.62), (0, 0, 0.85), (0.14, 0.1, 0.1)),
        blob(F.WOOD, (0.16, 0.2, 0.24), (0, 0.01, 1.5)),
        drum(F.WOOD, 0.1, 0.1, (0, 0, 1.44)),
    ]
    for side in (-1, 1):
        stride = dice(-0.15, 0.15)
        reach = dice(-0.05, 0.3)
        parts += tube(F.FABRIC, 0.15, (0.09 * side, 0, 0.9), (0.11 * side, stride, 0.5), (0.12 * side, stride, 0.1))
        parts += tube(F.CLOTH, 0.09, (0.22 * side, 0, 1.4), (0.28 * side, 0, 1.12), (0.25 * side, reach, 0.85 + reach))
        parts.append(block(F.BLACK, (0.1, 0.27, 0.08), (0.12 * side, stride + 0.05, 0), 0.04))
    return Piece("person", parts)
