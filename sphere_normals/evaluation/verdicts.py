"""What the report says first: which method wins, by how much and where, and where it loses."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from sphere_normals.evaluation.analysis import DEPTH_BINS, DEPTH_STEP
from sphere_normals.evaluation.measures import REGIONS, Measure, Run, Section
from sphere_normals.evaluation.tables import Cell, Row, class_rows, compared


class Verdict(NamedTuple):
    section: Section
    runs: list[Run]  # That have scores in the section: one or two.
    overall: list[Cell]  # The headline measure of each.
    leader: int  # The place of the winner, or on a tie of the first.
    rows: list[Row]  # That measure by region; or without regions, each measure.
    losses: list[str]  # Wherever the leader is behind.


def _rows(section: Section, runs: list[Run]) -> list[Row]:
    if not section.has_regions:
        scores = [run.within(section.key) for run in runs]
        return [Row(measure.heading, compared(measure, scores), measure.meaning) for measure in section.measures]
    by_region = {region: [run.within(section.key, region.key) for run in runs] for region in REGIONS}
    return [
        Row(region.title, compared(section.measures[0], scores), region.meaning)
        for region, scores in by_region.items()
        if any(scores)
    ]


def _lost_scores(section: Section, leader: Run, rival: Run) -> Iterator[str]:
    """A line for each region in which the rival has a better score."""
    for region, pooling in itertools.product(REGIONS, ((), ("per_image",))):
        scores = [run.within(section.key, region.key, *pooling) for run in (leader, rival)]
        cells = {measure.phrase or measure.heading: compared(measure, scores) for measure in section.measures}
        lost = [
            f"{name} ({ours.text} against {theirs.text})" for name, (ours, theirs) in cells.items() if theirs.is_best
        ]
        if lost:
            yield f"{region.title}{', frame by frame' if pooling else ''}: {', '.join(lost)}"


def _is_behind(measure: Measure, ours: list[float | None], theirs: list[float | None]) -> list[bool]:
    return [measure.winner([one, other]) == 1 for one, other in zip(ours, theirs, strict=True)]


def _depth_ranges(is_behind: list[bool]) -> Iterator[str]:
    """Neighbouring bins are joined."""
    for is_lost, group in itertools.groupby(range(DEPTH_BINS), is_behind.__getitem__):
        bins = list(group)
        start, end = bins[0] * DEPTH_STEP, (bins[-1] + 1) * DEPTH_STEP
        if is_lost:
            yield f"beyond {start:g} m" if bins[-1] == DEPTH_BINS - 1 else f"from {start:g} to {end:g} m"


def _lost_depths_and_places(mean: Measure, leader: Run, rival: Run) -> Iterator[str]:
    ours, theirs = leader.within("normals"), rival.within("normals")
    if ranges := list(_depth_ranges(_is_behind(mean, ours["by_depth"], theirs["by_depth"]))):
        yield f"At depths {', '.join(ranges)}"
    places = _is_behind(mean, *(list(itertools.chain(*scores["by_place"])) for scores in (ours, theirs)))
    if any(places):
        yield f"In {sum(places)} of the picture's {len(places)} parts"


def _lost_classes(leader: Run, rival: Run) -> Iterator[str]:
    if classes := [row.name for row in class_rows([leader, rival]) if row.cells[1].is_best]:
        yield f"IoU of {', '.join(classes)}"


def _losses(section: Section, leader: Run, rival: Run) -> Iterator[str]:
    yield from _lost_scores(section, leader, rival)
    if section.key == "normals":
        yield from _lost_depths_and_places(section.measures[0], leader, rival)
    if section.key == "segmentation":
        yield from _lost_classes(leader, rival)


def verdict_of(section: Section, runs: list[Run]) -> Verdict:
    overall = compared(section.measures[0], [run.within(section.key) for run in runs])
    leader = next((place for place, cell in enumerate(overall) if cell.is_best), 0)
    losses = list(_losses(section, runs[leader], runs[1 - leader])) if len(runs) == 2 else []
    return Verdict(section, runs, overall, leader, _rows(section, runs), losses)
