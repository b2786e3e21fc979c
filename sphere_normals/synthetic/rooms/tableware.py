"""Things that a hand can grasp: vessels, groceries and tools. Each function draws one variant."""

import numpy as np

from sphere_normals.synthetic.rooms.materials import Finish as F
from sphere_normals.synthetic.rooms.parts import Dice, Part, Piece, blob, block, drum, moved, rim, rope, strip, turned

_ON_ITS_SIDE = (np.pi / 2, 0, 0)


def _prop(dice: Dice, parts: list[Part], toppled: float = 0.0) -> Piece:
    """With the chance `toppled` it lies on its side."""
    return Piece("otherprop", moved(parts, _ON_ITS_SIDE) if dice.chance(toppled) else parts)


def _bottle(dice: Dice, skin: F) -> Piece:
    width = dice(0.035, 0.1)
    height = dice(0.07, 0.22)
    shoulder = dice(0.01, 0.07)
    neck = width * dice(0.12, 0.35)
    top = height + dice(0.015, 0.06)
    if dice.chance(0.4):  # Square or flattened.
        corner = dice(0.008, 0.04)
        parts = [block(skin, (width, width * dice(0.5, 1), height), radius=(corner, corner, shoulder / 2))]
    else:
        dome = np.array((width / 2, dice(0.45, 0.6) * (width / 2 + neck) + 0.002, neck))
        parts = [drum(skin, width, height, shoulder=0.004), turned(skin, dome, shoulder, (0, 0, height - 0.004))]
        top += shoulder - 0.004
        if dice.chance(0.35):
            parts.append(drum(F.PACKAGING, width + 0.001, height * dice(0.25, 0.7), (0, 0, 0.15 * height)))
    parts.append(turned(skin, [neck] * 3, top - height + 0.02, (0, 0, height - 0.02), wall=0.003))
    if dice.chance(0.6):
        parts.append(drum(dice.finish(F.PLASTIC, F.METAL), 2 * neck + 0.004, 0.016, (0, 0, top - 0.012), 0.002))
    return _prop(dice, parts, toppled=0.25)


def bottle(dice: Dice) -> Piece:
    return _bottle(dice, dice.finish(F.PLASTIC, F.PLASTIC, F.PACKAGING, F.METAL))


def glass_bottle(dice: Dice) -> Piece:
    return _bottle(dice, F.GLASS)


def _cup(dice: Dice, skin: F, handled: float) -> Piece:
    radius = dice(0.028, 0.055)
    height = dice(0.06, 0.15)
    foot = dice(0.6, 1)
    radii = radius * np.array((foot, (foot + 1) / 2 * dice(1, 1.1), 1))
    parts = [turned(skin, radii, height, wall=dice(0.002, 0.006))]
    if dice.chance(handled):
        angles = np.linspace(-np.pi / 2, np.pi / 2, 9)
        arc = np.stack([radii[1] + 0.03 * np.cos(angles), 0 * angles, height * (0.52 + 0.3 * np.sin(angles))], 1)
        parts += rope(skin, [dice(0.007, 0.013)] * 8, arc)
    return _prop(dice, parts, toppled=0.15)


def mug(dice: Dice) -> Piece:
    return _cup(dice, dice.finish(F.CERAMIC, F.PLASTIC, F.PACKAGING), handled=0.65)


def tumbler(dice: Dice) -> Piece:
    return _cup(dice, F.GLASS, handled=0.2)


def goblet(dice: Dice) -> Piece:
    radius = dice(0.03, 0.05)
    stem = dice(0.04, 0.09)
    parts = [
        turned(F.GLASS, 0.85 * radius * np.array((1, 0.7, 0.15)), 0.008),
        drum(F.GLASS, 0.008, stem + 0.004),
        turned(
            F.GLASS, radius * np.array((0.15, dice(0.7, 1.05), dice(0.7, 1))), dice(0.06, 0.12), (0, 0, stem), 0.002
        ),
    ]
    return _prop(dice, parts, toppled=0.1)


def clear_box(dice: Dice) -> Piece:
    size = dice.triple(0.05, 0.2) * (1, 1, 0.7)
    if dice.chance(0.5):
        return Piece("box", [block(F.GLASS, size, radius=dice(0.003, 0.04))])
    return Piece("box", [*rim(F.GLASS, size, 0, 0.004), block(F.GLASS, (*size[:2], 0.004))])


def bowl(dice: Dice) -> Piece:
    """Or a plate, or a pot. Some hold fruit, and some lie upside down."""
    skin = dice.finish(F.CERAMIC, F.CERAMIC, F.PLASTIC, F.WOOD, F.METAL, F.GLASS)
    radius = dice(0.06, 0.14)
    foot = dice(0.35, 0.9)
    radii = radius * np.array((foot, np.sqrt((1 + foot**2) / 2) * dice(0.95, 1.1), 1))
    vessel = turned(skin, radii, dice(0.015, 0.11), wall=dice(0.004, 0.008))
    if dice.chance(0.15):
        return Piece("otherprop", moved([vessel], (np.pi, 0, 0)))
    places = [(*dice.triple(-0.35, 0.35)[:2] * radius, 0.01) for _ in range(max(dice.count(-3, 3), 0))]
    return Piece("otherprop", [vessel, *(blob(F.ORGANIC, dice.triple(0.05, 0.08), at) for at in places)])


def vase(dice: Dice) -> Piece:
    skin = dice.finish(F.CERAMIC, F.PLASTIC, F.PRINT, F.METAL, F.GLASS)
    radius = dice(0.045, 0.12)
    height = dice(0.1, 0.28)
    neck = dice(0.3, 0.7)
    belly = turned(skin, radius * np.array((dice(0.4, 0.8), 1, neck)), height, wall=0.005)
    radii = radius * neck * np.array((1, dice(0.85, 1), dice(0.9, 1.3)))
    return _prop(dice, [belly, turned(skin, radii, height * dice(0.1, 0.5), (0, 0, height), 0.004, pipe=True)])


def tin(dice: Dice) -> Piece:
    """Round, or oblong with round corners; with a metal lid."""
    width, height = dice(0.05, 0.11), dice(0.03, 0.15)
    if dice.chance(0.3):
        depth = width * dice(0.5, 0.8)
        corners = (0.018, 0.018, 0.001)
        lid = block(F.METAL, (width + 0.002, depth + 0.002, 0.004), (0, 0, height), corners)
        return _prop(dice, [block(F.PACKAGING, (width, depth, height), radius=corners), lid], toppled=0.3)
    lid = turned(dice.finish(F.METAL, F.PLASTIC), [width / 2 + 0.001] * 3, 0.006, (0, 0, height), wall=0.003)
    return _prop(dice, [drum(F.PACKAGING, width, height), lid], toppled=0.3)


def groceries(dice: Dice) -> Piece:
    """A slim box or a soft packet that stands, lies or leans."""
    size = (dice(0.06, 0.2), dice(0.02, 0.07), dice(0.08, 0.24))
    box = block(F.CRUMPLED, size, radius=0.03) if dice.chance(0.2) else block(F.PACKAGING, size, radius=0.002)
    lean = (0, np.pi / 2, dice(0.2, 1.3))[dice.count(0, 2)]
    return Piece("box", moved([box], (lean, 0, 0)))


def fruit(dice: Dice) -> Piece:
    """Round, or long and bent."""
    if dice.chance(0.5):
        return Piece("otherprop", moved([blob(F.ORGANIC, dice(0.04, 0.09) * dice.triple(0.8, 1.2))], dice.triple(0, 3)))
    angles = np.linspace(-1, 1, 15) * dice(0.3, 1)
    arc = dice(0.07, 0.11) / angles[-1] * np.stack([np.sin(angles), np.cos(angles), 0 * angles], 1)
    diameters = dice(0.025, 0.045) * (1 - 0.6 * np.linspace(-1, 1, 14) ** 4)
    return Piece("otherprop", moved(rope(dice.finish(F.ORGANIC, F.PLASTIC), diameters, arc)))


def ring(dice: Dice) -> Piece:
    """A roll of tape, a pipe or a tyre."""
    radius = dice(0.02, 0.07)
    skin = dice.finish(F.PLASTIC, F.METAL, F.BLACK, F.PAPER)
    radii = radius * np.array((1, dice(1, 1.15), 1))
    return _prop(dice, [turned(skin, radii, dice(0.01, 0.1), wall=radius * dice(0.1, 0.6), pipe=True)], toppled=0.4)


def pen(dice: Dice) -> Piece:
    """Or a screwdriver, a brush or a marker."""
    thickness = dice(0.008, 0.028)
    length = dice(0.06, 0.13)
    body = drum(dice.finish(F.PLASTIC, F.PACKAGING, F.WOOD), thickness, length, shoulder=0.003)
    tip = drum(dice.finish(F.BLACK, F.METAL), thickness * dice(0.25, 1.1), dice(0.02, 0.1), (0, 0, length), 0.003)
    return _prop(dice, [body, tip], toppled=0.8)


def shears(dice: Dice) -> Piece:
    """Two crossed blades, with loops or grips: scissors, pliers or a clamp."""
    length = dice(0.06, 0.12)
    thickness = dice(0.004, 0.02)
    opening = dice(0.05, 0.4)
    grip = dice.finish(F.PLASTIC, F.BLACK)
    blade = dice.finish(F.METAL, F.BLACK)
    looped = dice.chance(0.5)
    parts = []
    for side in (-1, 1):
        tip = length * np.array((np.sin(side * opening), np.cos(opening), 0))
        parts.append(strip(blade, -0.5 * tip, tip, 0.014, thickness, 0.002))
        if looped:
            parts.append(turned(grip, (0.02, 0.022, 0.02), 0.01, -0.7 * tip - (0, 0, 0.005), 0.007, pipe=True))
        else:
            parts.append(strip(grip, -0.2 * tip, -tip, 0.02, thickness + 0.008, 0.006))
    return Piece("otherprop", moved(parts))


def power_tool(dice: Dice) -> Piece:
    """A body on a grip on a foot: a drill, a hair dryer or a spray gun."""
    skin = dice.finish(F.PLASTIC, F.PACKAGING)
    height = dice(0.1, 0.17)
    reach = dice(0.05, 0.1)
    girth = dice(0.04, 0.07)
    parts = [
        block(F.BLACK, (girth, dice(0.06, 0.11), dice(0.02, 0.05)), radius=dice(0.004, 0.02)),
        strip(dice.finish(skin, F.BLACK), (0, 0, 0.02), (0, dice(-0.02, 0.03), height), 0.032, 0.042),
        strip(skin, (0, -0.05, height), (0, reach, height), girth, girth, dice(0.01, 0.04)),
        strip(F.BLACK, (0, reach, height), (0, reach + 0.04, height), 0.6 * girth, 0.6 * girth),
        block(F.BLACK, (0.014, 0.025, 0.025), (0, 0.035, height - girth), 0.005),
    ]
    return Piece("otherprop", moved(parts, (0, np.pi / 2 * dice.chance(0.5), 0)))


def figurine(dice: Dice) -> Piece:
    """A soft toy or a statuette: a body, a head and some limbs."""
    skin = dice.finish(F.ORGANIC, F.FABRIC, F.CERAMIC, F.PLASTIC)
    size = dice(0.06, 0.18)
    parts = [blob(skin, size * dice.triple(0.6, 1)), blob(skin, size * dice.triple(0.4, 0.7), (0, 0, 0.7 * size))]
    for _ in range(dice.count(2, 6)):
        joints = np.cumsum([(0, 0, 0.45 * size), size * dice.triple(-0.6, 0.6), size * dice.triple(-0.4, 0.4)], 0)
        parts += rope(skin, size * dice(0.1, 0.28) * np.array((1, 0.85)), joints)
    return Piece("otherprop", moved(parts))
