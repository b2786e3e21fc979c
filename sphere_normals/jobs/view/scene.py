"""What the page is sent, and in what bytes. Lengths are in metres, and axes those of the eye as it starts."""

import json
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32, UInt8, UInt32

from sphere_normals.jobs.view.framing import Framing
from sphere_normals.outputs.keys import Key

_WORD = 4  # Bytes. JavaScript's arrays of 32-bit numbers must start at a multiple of it.
SHADED_KEY = Key("Lit from the upper left")


class Paint(NamedTuple):
    colors: UInt8[np.ndarray, "n 3"]
    key: Key


class Panel(NamedTuple):
    """One surface: triangles, or without them squares that face the eye."""

    name: str
    about: str
    points: Float32[np.ndarray, "n 3"]
    paints: dict[str, Paint]  # By the colouring's name, which all panels of a scene share. The first is the default.
    triangles: UInt32[np.ndarray, "m 3"] | None = None
    widths: Float32[np.ndarray, "n"] | None = None  # Of the squares.
    errors_deg: Float32[np.ndarray, "n"] | None = None  # By which the page hides what is unsure.
    pixels: int | None = None  # Of the picture that the points come from, holes and all.


class Scene(NamedTuple):
    name: str = ""
    notes: Sequence[str] = ()
    panels: Sequence[Panel] = ()
    framing: Framing | None = None
    reason: str = ""  # Why there are no panels.


class Subject(NamedTuple):
    """What one page shows: the frames of a capture, or a mesh."""

    title: str
    scene_count: int
    scene: Callable[[int], Scene]  # Of a number from 0 to `scene_count` - 1. It may raise `InputError`.
    notes: Sequence[str] = ()  # That hold for all scenes.


def encode_scene(scene: Scene) -> bytes:
    """The length of a JSON text, that text, and the arrays that it refers to. `page/scene.js` reads it."""
    arrays = bytearray()

    def plain(value: Any) -> Any:
        match value:
            case np.ndarray():
                place = {"dtype": value.dtype.name, "start": len(arrays), "length": value.size}
                arrays.extend(_whole_words(value.tobytes()))
                return place
            case Key():
                return value.__html__()
            case Scene() | Panel() | Paint() | Framing():
                return plain(value._asdict())
            case dict():
                return {name: plain(part) for name, part in value.items()}
            case list() | tuple():
                return [plain(part) for part in value]
        return value

    text = _whole_words(json.dumps(plain(scene)).encode())
    return struct.pack("<I", len(text)) + text + arrays


def _whole_words(content: bytes) -> bytes:
    return content + b" " * (-len(content) % _WORD)
