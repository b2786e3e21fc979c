"""Scoring methods over all frames, in constant memory."""

import csv
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.data.labelled import FITTED_TO_INPUT, Labelled, on_grid
from sphere_normals.data.sources import open_frames
from sphere_normals.data.targets import check_axes, with_fitted_normals, with_flat_background
from sphere_normals.errors import InputError
from sphere_normals.evaluation.config import PROTOCOLS, EvaluateConfig, Protocol
from sphere_normals.evaluation.methods import Answer, Method, MissingPrediction, methods_of
from sphere_normals.evaluation.report import Exhibit, write_report
from sphere_normals.evaluation.scoring import SCORERS, Scored, Scorer, Sums, add, describe_targets
from sphere_normals.io.checks import is_same_view
from sphere_normals.io.files import whole_file, write_json
from sphere_normals.io.images import resize_nearest
from sphere_normals.jobs.workers import CORES, each
from sphere_normals.metrics import Scores
from sphere_normals.outputs.folders import claim_folder

_EXHIBITS = 4  # At each end.
_PREFIXES = ("", "against_")  # Of the two methods' columns.


class Case(NamedTuple):
    frame: Labelled  # On the scored grid, without the targets that the protocol leaves out.
    answers: list[Answer]


def _case(frame: Labelled, methods: list[Method], protocol: Protocol, targets: str) -> Case:
    if targets == "fitted":
        frame = with_fitted_normals(frame, use_target_depth=False)
    elif targets == "refitted":
        frame = with_flat_background(frame)
    height, width = getattr(frame.example, SCORERS[methods[0].task].target).shape[:2]
    width, height = protocol.size or ((width, height) if width * height > 1 else frame.example.color.shape[1::-1])
    example: Any = on_grid(frame.example, width, height)
    # A phone's small map goes to the method as it is, unless the protocol stretches the view.
    own = frame.example.depth
    as_it_is = own.size < width * height and is_same_view(own.shape, (height, width))
    given = frame._replace(example=example._replace(depth=own) if as_it_is else example)
    answers = [{key: resize_nearest(x, width, height) for key, x in method.answer(given).items()} for method in methods]

    if protocol != Protocol(protocol.size):
        inside = np.zeros((height, width), bool)
        inside[protocol.window] = True
        example = example._replace(
            target_normals=example.target_normals * inside[..., None],
            target_depth=example.target_depth * (inside & (example.target_depth <= protocol.max_depth)),
        )
    return Case(frame._replace(example=example), answers)


def _as_text(name: str) -> str:
    """So that no spreadsheet takes a frame's name for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _notes(config: EvaluateConfig, sources: Counter[str], exhibits: list[Exhibit]) -> list[str]:
    notes = []
    if any(source.startswith(FITTED_TO_INPUT) for source in sources):
        notes.append("Targets are fitted to the input depth itself, so they share its noise and favour plane fitting.")
    if config.predictions and "normals" in exhibits[0].answers[0]:
        try:
            examples = (one.frame.example._replace(target_normals=one.answers[0]["normals"]) for one in exhibits)
            check_axes((Labelled("", example, "") for example in examples), config.convention or "opencv")
        except InputError as fault:
            notes.append(str(fault).replace("the target normals", "The predictions") + ".")
    return notes


@dataclass
class _Ledger:
    """All that is kept of the frames so far."""

    scorer: Scorer
    table: csv.DictWriter
    skipped: list[str]
    frames: int = 0
    without_target: int = 0
    sums: Sums = field(default_factory=dict)  # Under "data", and under each method's prefix.
    sources: Counter[str] = field(default_factory=Counter)
    ends: list[tuple[float, int, Scores]] = field(default_factory=list)  # The best and the worst frames.

    def enter(self, index: int, frame: Labelled, description: Sums, scored: list[Scored]) -> None:
        by_prefix = dict(zip(_PREFIXES, scored, strict=False))
        row = {prefix + key: round(value, 5) for prefix, one in by_prefix.items() for key, value in one.row.items()}
        self.table.writerow({"id": _as_text(frame.name)} | row)
        if scored[0].badness is None:
            self.without_target += 1
            return
        self.frames += 1
        self.sums = add(self.sums, {"data": description} | {prefix: one.sums for prefix, one in by_prefix.items()})
        if self.scorer.target == "target_normals":
            self.sources[frame.target_source] += 1
        self.ends = sorted([*self.ends, (scored[0].badness, index, row)])
        del self.ends[_EXHIBITS:-_EXHIBITS]

    def results(self, methods: list[Method]) -> dict[str, Any]:
        results: dict[str, Any] = {
            "frames": self.frames,
            "frames_without_target": self.without_target,
            "skipped": self.skipped,
        }
        results |= {"targets": dict(self.sources)} | self.scorer.summarise(self.sums[_PREFIXES[0]])
        if "objects" in self.sums["data"]:
            objects, coverage, images = self.sums["data"]["objects"]
            results["objects"] = {"per_image": objects / images, "coverage": 100 * coverage / images}
        if len(methods) > 1:
            results["against"] = {"method": methods[1].name} | self.scorer.summarise(self.sums[_PREFIXES[1]])
        return results


def evaluate(config: EvaluateConfig, out: Path) -> dict[str, Any]:
    """Writes results.json, per_image.csv and report.html, and returns the first."""
    header = claim_folder(out, "evaluate", ("per_image.csv", "report.html"), record="results.json")
    frames = open_frames(config.data, config.split, ("test", "validation"), config.read)
    protocol = config.protocol or (frames.kind if frames.kind in PROTOCOLS else "native")
    methods = methods_of(config, frames)
    scorer = SCORERS[methods[0].task]

    def case(index: int) -> Case:
        return _case(frames[index], methods, PROTOCOLS[protocol], config.targets)

    def score(index: int) -> tuple[Labelled, Sums, list[Scored]] | str:
        try:
            frame, answers = case(index)
        except MissingPrediction:
            raise
        except InputError as fault:
            return str(fault)
        return frame, describe_targets(frame.example), [scorer.score(frame.example, answer) for answer in answers]

    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as table:
        columns = (prefix + key for prefix in _PREFIXES[: len(methods)] for key in scorer.columns)
        ledger = _Ledger(scorer, csv.DictWriter(table, ["id", *columns]), list(frames.faults))
        ledger.table.writeheader()
        for index, outcome in enumerate(each(score, range(len(frames)), "scoring", CORES + 1)):
            if isinstance(outcome, str):
                ledger.skipped.append(outcome)
            else:
                ledger.enter(index, *outcome)
        if not ledger.frames:
            hint = f"it has no {scorer.target}; for normals, --targets fitted makes them from the depth"
            raise InputError(f"{config.data}: no frame could be scored: {(*ledger.skipped, hint)[0]}")

        exhibits = [Exhibit(*case(index), row) for _, index, row in ledger.ends]
        results = {key: header[key] for key in ("written_by", "format_version")}
        results |= {"method": methods[0].name, "data": frames.description, "protocol": protocol}
        results |= {"notes": _notes(config, ledger.sources, exhibits)} | ledger.results(methods)
        write_json(out / "results.json", results)
        table.seek(0)
        with whole_file(out / "per_image.csv") as partial, partial.open("w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(table, file)
    write_report(out / "report.html", results, methods[0].task, ledger.sums["data"]["panoramas"], exhibits)
    return results
