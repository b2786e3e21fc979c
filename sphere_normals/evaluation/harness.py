"""Scoring methods over all frames, in constant memory."""

import csv
import io
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.data.labelled import FITTED_TO_INPUT, LabelledFrame, absent, on_grid
from sphere_normals.data.sources import LabelledFrames, open_frames
from sphere_normals.data.targets import (
    CHECKED_FRAMES,
    better_axes,
    check_targets,
    stray_factor,
    with_fitted_normals,
    with_flat_background,
)
from sphere_normals.errors import InputError
from sphere_normals.evaluation.config import PROTOCOLS, EvaluateConfig, Protocol
from sphere_normals.evaluation.gallery import Exhibit
from sphere_normals.evaluation.methods import Method, MissingPrediction, methods_of
from sphere_normals.evaluation.report import report_page
from sphere_normals.evaluation.scoring import SCORERS, Scored, Scorer, Sums, add, describe_targets
from sphere_normals.frames.example import Example
from sphere_normals.frames.prediction import Maps
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import is_same_view
from sphere_normals.io.files import as_json, encode_json, write_together
from sphere_normals.io.images import resize_nearest
from sphere_normals.jobs.workers import CORES, each
from sphere_normals.metrics import Scores
from sphere_normals.outputs.folders import FolderKind, claimed

_TABLE = "per_image.csv"
_PAGE = "report.html"
_SCORES = FolderKind("evaluate", (_TABLE, _PAGE), record="results.json", holds_frames=False)
_EXHIBITS = 4  # At each end.
_PREFIXES = ("", "against_")  # Of the two methods' columns.


class Case(NamedTuple):
    frame: LabelledFrame  # On the scored grid, without the targets that the protocol leaves out.
    answers: list[Maps]


def _scored_size(example: Example, scorer: Scorer, protocol: Protocol) -> Size:
    """The protocol's; else the target's; else, if that is absent, the picture's."""
    if protocol.size:
        return Size(*protocol.size)
    size = Size.of(getattr(example, scorer.target).shape)
    return size if size.pixels > 1 else Size.of(example.color.shape)


def _case(frame: LabelledFrame, methods: list[Method], protocol: Protocol, targets: str) -> Case:
    if targets == "fitted":
        frame = with_fitted_normals(frame, use_target_depth=False)
    elif targets == "refitted":
        frame = with_flat_background(frame)
    size = _scored_size(frame.example, SCORERS[methods[0].task], protocol)
    example = on_grid(frame.example, *size)
    # A phone's small map goes to the method as it is, unless the protocol stretches the view.
    own = frame.example.depth
    as_it_is = own.size < size.pixels and is_same_view(Size.of(own.shape), size)
    given = frame._replace(example=example._replace(depth=own) if as_it_is else example)
    answers = [{key: resize_nearest(x, *size) for key, x in method.answer(given).items()} for method in methods]

    if protocol != Protocol(protocol.size):
        inside = np.zeros(size.shape, bool)
        inside[protocol.window] = True
        example = example._replace(
            target_normals=example.target_normals * inside[..., None],
            target_depth=example.target_depth * (inside & (example.target_depth <= protocol.max_depth)),
        )
    return Case(frame._replace(example=example), answers)


def _as_text(name: str) -> str:
    """So that no spreadsheet takes a frame's name for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _doubts(method: Method, option: str, examples: list[Example], answers: list[Maps]) -> list[str]:
    """Whether saved predictions seem to have other axes or another unit. They may as well be poor, so it is a note."""
    if method.convention is None or method.task != "normals":
        return []
    notes = []
    as_targets = [
        example._replace(target_normals=answer["normals"]) for example, answer in zip(examples, answers, strict=True)
    ]
    if axes := better_axes(as_targets, method.convention):
        notes.append(f"Read as {method.convention}, {method.name} do not fit the depth; they do with {option}={axes}.")
    as_targets = [
        example._replace(target_depth=answer["depth"])
        for example, answer in zip(examples, answers, strict=True)
        if "depth" in answer
    ]
    if factor := stray_factor(as_targets):
        notes.append(f"The depth of {method.name} is {factor:.3g} times the sensor's; is it in another unit?")
    return notes


def _notes(methods: list[Method], sources: Counter[str], exhibits: list[Exhibit]) -> list[str]:
    notes = []
    if any(source.startswith(FITTED_TO_INPUT) for source in sources):
        notes.append("Targets are fitted to the input depth itself, so they share its noise and favour plane fitting.")
    examples = [one.frame.example for one in exhibits]
    for place, (method, option) in enumerate(zip(methods, ("--convention", "--against-convention"), strict=False)):
        notes += _doubts(method, option, examples, [one.answers[place] for one in exhibits])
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

    def enter(self, index: int, frame: LabelledFrame, description: Sums, scored: list[Scored]) -> None:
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


def _check_targets(config: EvaluateConfig, frames: LabelledFrames) -> None:
    examples = frames.sample(CHECKED_FRAMES)
    if config.targets == "fitted":  # The stored normals are not used.
        examples = (example._replace(target_normals=absent(3)) for example in examples)
    check_targets(config.data, examples)


def _scored_files(
    config: EvaluateConfig, frames: LabelledFrames, methods: list[Method], protocol: str
) -> tuple[dict[str, Any], dict[str, str]]:
    """The results, and the text of the other two files."""
    scorer = SCORERS[methods[0].task]

    def case(index: int) -> Case:
        return _case(frames[index], methods, PROTOCOLS[protocol], config.targets)

    def score(index: int) -> tuple[LabelledFrame, Sums, list[Scored]] | str:
        try:
            frame, answers = case(index)
        except MissingPrediction:
            raise
        except InputError as fault:
            return str(fault)
        return frame, describe_targets(frame.example), [scorer.score(frame.example, answer) for answer in answers]

    table = io.StringIO()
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
    results: dict[str, Any] = {"method": methods[0].name, "data": frames.description, "protocol": protocol}
    results |= {"notes": _notes(methods, ledger.sources, exhibits)} | ledger.results(methods)
    page = report_page(results, methods[0].task, ledger.sums["data"]["panoramas"], exhibits)
    return results, {_TABLE: table.getvalue(), _PAGE: page}


def evaluate(config: EvaluateConfig, out: Path) -> dict[str, Any]:
    """Writes results.json, per_image.csv and report.html, all or none, and returns the first."""
    with claimed(out, _SCORES) as folder:
        frames = open_frames(config.data, config.split, ("test", "validation"), config.read)
        protocol = config.protocol or (frames.kind if frames.kind in PROTOCOLS else "native")
        methods = methods_of(config, frames)
        settings = {
            "data": [frames.description, frames.fingerprint],
            "reading": asdict(config.read),
            "methods": [[method.name, method.digest] for method in methods],
            "protocol": protocol,
            "targets": config.targets,
        }
        if not config.overwrite:
            folder.require_settings(settings)
        if methods[0].task == "normals":
            _check_targets(config, frames)
        scores, texts = _scored_files(config, frames, methods, protocol)
        results = _SCORES.header | scores | {"settings": as_json(settings)}
        others = {out / name: text.encode() for name, text in texts.items()}
        write_together({out / _SCORES.record: encode_json(results)} | others)
    return results
