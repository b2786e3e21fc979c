"""The report's tables of all scores, with the better of two methods marked."""

from collections import defaultdict
from typing import NamedTuple

from sphere_normals.evaluation.measures import CLASS_IOU, REGIONS, Measure, Run, Scores, Section


class Cell(NamedTuple):
    text: str
    is_best: bool = False
    margin: str = ""  # By how much it is.


class Row(NamedTuple):
    name: str
    cells: list[Cell]
    meaning: str = ""


class Table(NamedTuple):
    title: str
    headings: list[str]
    groups: dict[str, list[Row]]  # By a title, which may be empty.
    glossary: dict[str, str]
    is_folded: bool = False  # Until the reader opens it.


def compared(measure: Measure, scores: list[Scores]) -> list[Cell]:
    """A cell for each method."""
    values = [one.get(measure.key) for one in scores]
    cells = [Cell("none" if value is None else measure.written(value)) for value in values]
    if (place := measure.winner(values)) is not None:
        margin = measure.margin(scores[place][measure.key], scores[1 - place][measure.key])
        cells[place] = Cell(cells[place].text, True, margin)
    return cells


def _glossary(measures: list[Measure]) -> dict[str, str]:
    """Headings with one meaning share a line."""
    headings = defaultdict(list)
    for measure in measures:
        advice = f" {measure.better.capitalize()} is better." if measure.better else ""
        headings[f"{measure.meaning}.{advice}"].append(measure.heading)
    return {", ".join(names): meaning for meaning, names in headings.items()}


def _score_table(title: str, section: Section, runs: list[Run], *pooling: str) -> Table:
    overall = [run.within(section.key, *pooling) for run in runs]
    measures = [measure for measure in section.measures if any(measure.key in scores for scores in overall)]
    groups: dict[str, list[Row]] = {}
    for region in REGIONS:
        scores = [run.within(section.key, region.key, *pooling) for run in runs]
        if not any(scores):
            continue
        columns = [compared(measure, scores) for measure in measures]
        if len(runs) == 1:
            groups.setdefault("", []).append(Row(region.title, [column[0] for column in columns]))
        else:
            groups[region.title] = [Row(run.name, [column[at] for column in columns]) for at, run in enumerate(runs)]
    return Table(title, [measure.heading for measure in measures], groups, _glossary(measures), bool(pooling))


def class_rows(runs: list[Run]) -> list[Row]:
    scores = [run.within("segmentation", "iou") for run in runs]
    return [Row(name, compared(CLASS_IOU._replace(key=name), scores)) for name in scores[0]]


def tables_of(section: Section, runs: list[Run]) -> list[Table]:
    """Of the methods that have scores in this section."""
    if section.has_regions:
        return [
            _score_table(f"{section.title}, with the pixels of all frames pooled", section, runs),
            _score_table(f"{section.title}, as the mean of each frame's score", section, runs, "per_image"),
        ]
    tables = [_score_table(section.title, section, runs)]
    if section.key == "segmentation":
        tables.append(Table("IoU by class", [run.name for run in runs], {"": class_rows(runs)}, _glossary([CLASS_IOU])))
    return tables
