"""The pictures of one frame in the report, each with its key."""

import base64
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.data.labelled import LabelledFrame
from sphere_normals.evaluation.analysis import STRONGER, WEAKER, edge_overlay
from sphere_normals.frames.prediction import Maps
from sphere_normals.io.conventions import is_known
from sphere_normals.io.images import encode_image, resize_smooth
from sphere_normals.metrics import angle_deg
from sphere_normals.outputs import keys, pictures
from sphere_normals.outputs.keys import Key, Swatch
from sphere_normals.outputs.pictures import Picture
from sphere_normals.synthetic.labels import CLASSES, boundaries

_SIDE = 400  # Pixels. About what a picture gets on a laptop.
_NO_TARGET = Swatch((128, 128, 128), "no target")
_HOLE = Swatch((0, 0, 0), "no depth")
_CAPTIONS = {  # Of the score by which frames are ranked.
    "normals": "mean {mean:.2f}°",
    "segmentation": "{accuracy:.1f}% right",
    "boundaries": "F {best_f:.3f}",
}


class Exhibit(NamedTuple):
    frame: LabelledFrame
    answers: list[Maps]
    row: dict[str, float]  # The frame's row of `per_image.csv`.


class Figure(NamedTuple):
    caption: str
    picture: Picture
    key: Key = Key()

    @property
    def url(self) -> str:
        """Holds the picture itself."""
        small = resize_smooth(self.picture, *pictures.panel_size(self.picture.shape, _SIDE))
        return f"data:image/jpeg;base64,{base64.b64encode(encode_image(small, '.jpg')).decode()}"


class Strip(NamedTuple):
    name: str
    score: str
    rows: list[list[Figure]]  # What was given, and what was answered.


def _normals_rows(example: Any, answers: dict[str, np.ndarray]) -> list[list[Figure]]:
    has_target = is_known(example.target_normals)[..., None]

    def where_scored(caption: str, picture: Picture, key: Key) -> Figure:
        return Figure(caption, np.where(has_target, picture, _NO_TARGET.color).astype(np.uint8), key.adding(_NO_TARGET))

    given, answered = [], []
    if example.depth.any():
        near, far = pictures.depth_range(example.depth)
        key = keys.depth_key(near, far).adding(_HOLE)
        given.append(Figure("Sensor depth", pictures.depth_picture(example.depth, near, far), key))
    given.append(where_scored("Target normals", pictures.normals_picture(example.target_normals), keys.normals_key()))
    for name, normals in answers.items():
        errors = pictures.error_picture(np.asarray(angle_deg(normals, example.target_normals)))
        answered.append(Figure(f"Normals of {name}", pictures.normals_picture(normals), keys.normals_key()))
        answered.append(where_scored(f"Error of {name}", errors, keys.error_key()))
    return [given, answered]


def _segmentation_rows(example: Any, answers: dict[str, np.ndarray]) -> list[list[Figure]]:
    def figure(caption: str, labels: np.ndarray) -> Figure:
        labels = np.where(labels < len(CLASSES), labels, 0)
        return Figure(caption, pictures.task_picture("segmentation", labels), keys.classes_key(np.unique(labels)))

    answered = [figure(f"Classes of {name}", labels) for name, labels in answers.items()]
    return [[figure("Target classes", example.labels)], answered]


def _boundaries_rows(example: Any, answers: dict[str, np.ndarray]) -> list[list[Figure]]:
    def figure(caption: str, chance: np.ndarray) -> Figure:
        return Figure(caption, pictures.boundaries_picture(chance), keys.boundaries_key())

    truth = np.asarray(boundaries(example.instances))
    answered = [figure(f"Boundaries of {name}", chance) for name, chance in answers.items()]
    if len(answers) == 2:
        first, second = answers
        swatches = [
            Swatch((0, 0, 0), "target"),
            Swatch(STRONGER, f"stronger in {first}"),
            Swatch(WEAKER, f"stronger in {second}"),
        ]
        answered.append(Figure("Where they differ", edge_overlay(truth, *answers.values()), Key(swatches=swatches)))
    return [[figure("Target boundaries", truth)], answered]


_ROWS = {"normals": _normals_rows, "segmentation": _segmentation_rows, "boundaries": _boundaries_rows}


def _score(task: str, row: dict[str, float], names: list[str]) -> str:
    if len(names) == 1:
        return _CAPTIONS[task].format(**row)
    rival = {key.removeprefix("against_"): value for key, value in row.items() if key.startswith("against_")}
    return "; ".join(f"{name}: {_CAPTIONS[task].format(**one)}" for name, one in zip(names, (row, rival), strict=True))


def strip_of(exhibit: Exhibit, task: str, names: list[str]) -> Strip:
    """`names` are the methods'."""
    example: Any = exhibit.frame.example
    answers = {name: answer[task] for name, answer in zip(names, exhibit.answers, strict=True)}
    given, answered = _ROWS[task](example, answers)
    rows = [[Figure("Colour", example.color), *given], answered]
    return Strip(exhibit.frame.name, _score(task, exhibit.row, names), rows)
