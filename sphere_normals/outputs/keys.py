"""What the colours of a picture mean. Each key takes its colours from the function that paints the picture."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sphere_normals.outputs import pictures
from sphere_normals.synthetic.labels import CLASSES

type Rgb = Sequence[int] | np.ndarray

STYLE_SHEET = Path(__file__).with_name("keys.css")
_SHARES = np.linspace(0, 1, 17)[None]  # Of a scale's range. A browser blends so many stops without visible bands.
_FACING = {"left": (-1, 0, 0), "right": (1, 0, 0), "up": (0, -1, 0), "down": (0, 1, 0), "the camera": (0, 0, -1)}


class Swatch(NamedTuple):
    color: Rgb
    meaning: str


class Key(NamedTuple):
    """Any of: words, a scale from left to right, and single colours."""

    words: str = ""
    ramp: Sequence[Rgb] = ()
    ticks: Sequence[str] = ()  # Evenly spaced along the ramp.
    swatches: Sequence[Swatch] = ()

    def adding(self, swatch: Swatch) -> Key:
        return self._replace(swatches=(*self.swatches, swatch))

    def __html__(self) -> str:
        """For a page that has `STYLE_SHEET`. Jinja calls a method of this name in place of escaping."""
        parts = [f"<span>{escape(self.words)}</span>"] if self.words else []
        if self.ramp:
            stops = ", ".join(map(_css, self.ramp))
            ticks = "".join(f"<span>{escape(tick)}</span>" for tick in self.ticks)
            parts.append(
                f'<span class="scale"><i style="background: linear-gradient(90deg, {stops})"></i>{ticks}</span>'
            )
        for color, meaning in self.swatches:
            parts.append(f'<span class="swatch"><i style="background: {_css(color)}"></i>{escape(meaning)}</span>')
        return f'<div class="key">{"".join(parts)}</div>'


def _css(color: Rgb) -> str:
    return "#{:02x}{:02x}{:02x}".format(*color)


def normals_key() -> Key:
    swatches = [Swatch(pictures.normals_picture(np.array(normal)), way) for way, normal in _FACING.items()]
    return Key("Faces", swatches=swatches)


def depth_key(near: float, far: float) -> Key:
    ramp = pictures.depth_picture(1 + _SHARES, near=1, far=2)[0]
    return Key(ramp=list(ramp), ticks=(f"{near:.2f} m", f"{(near + far) / 2:.2f}", f"≥ {far:.2f} m"))


def error_key() -> Key:
    most = pictures.ERROR_RANGE_DEG
    ramp = pictures.error_picture(_SHARES * most)[0]
    return Key(ramp=list(ramp), ticks=("0°", f"{most / 2:g}°", f"≥ {most}°"))


def depth_error_key() -> Key:
    most = pictures.DEPTH_ERROR_RANGE
    ramp = pictures.depth_error_picture(_SHARES * most, np.ones_like(_SHARES))[0]
    return Key("Share of the depth", list(ramp), ("0%", f"{most / 2:.1%}", f"≥ {most:.0%}"))


def boundaries_key() -> Key:
    return Key(ramp=list(pictures.boundaries_picture(_SHARES)[0]), ticks=("no boundary", "certain"))


def classes_key(labels: Iterable[int]) -> Key:
    return Key(swatches=[Swatch(pictures.CLASS_COLORS[label], CLASSES[label]) for label in labels])
