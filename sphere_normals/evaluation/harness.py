"""Scoring methods over all frames, in constant memory."""

import csv
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.data.labelled import FITTED_TO_INPUT, Labelled, on_grid
from sphere_normals.data.sources import Frames, open_frames
from sphere_normals.data.targets import check_axes, with_fitted_normals, with_flat_background
from sphere_normals.errors import InputError
from sphere_normals.evaluation.config import PROTOCOLS, EvaluateConfig, Protocol
from sphere_normals.evaluation.methods import Answer, Method, MissingPrediction, methods_of
from sphere_normals.evaluation.report import Exhibit, write_report
from sphere_normals.evaluation.scoring import SCORERS, Scored, Sums, add, describe_targets
from sphere_normals.io.files import whole_file, write_json
from sphere_normals.io.images import resize_nearest
from sphere_normals.io.outputs import claim_folder
from sphere_normals.jobs.workers import CORES, each

_EXHIBITS = 4  # At each end.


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
    # A phone's small depth map goes to the method as it is.
    given = frame._replace(example=example._replace(depth=min(example.depth, frame.example.depth, key=np.size)))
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
            examples = (one.example._replace(target_normals=one.answers[0]["normals"]) for one in exhibits)
            check_axes((Labelled("", example, "") for example in examples), config.convention or "opencv")
        except InputError as fault:
            notes.append(str(fault).replace("the target normals", "The predictions") + ".")
    return notes


def evaluate(config: EvaluateConfig, out: Path) -> dict[str, Any]:
    """Writes results.json, per_image.csv and report.html, and returns the first."""
    header = claim_folder(out, "evaluate", ("per_image.csv", "report.html"), record="results.json")
    frames: Frames = open_frames(config.data, config.split, ("test", "validation"), config.read)
    methods, name = (
        methods_of(config, frames),
        config.protocol or (frames.kind if frames.kind in PROTOCOLS else "native"),
    )
    scorer = SCORERS[methods[0].task]

    def case(index: int) -> Case:
        return _case(frames[index], methods, PROTOCOLS[name], config.targets)

    def score(index: int) -> tuple[Labelled, Sums, list[Scored]] | InputError:
        try:
            frame, answers = case(index)
        except InputError as fault:
            return fault
        return frame, describe_targets(frame.example), [scorer.score(frame.example, answer) for answer in answers]

    totals: Sums = {}
    ends: list[tuple[float, int, dict]] = []
    sources, skipped, targetless = Counter[str](), list(frames.faults), 0
    prefixes = ("", "against_")[: len(methods)]
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as table:
        rows = csv.DictWriter(table, ["id", *(prefix + key for prefix in prefixes for key in scorer.columns)])
        rows.writeheader()
        try:
            for index, outcome in enumerate(each(score, range(len(frames)), "scoring", CORES + 1)):
                if isinstance(outcome, InputError):
                    skipped.append(str(outcome))
                    continue
                frame, description, scored = outcome
                cells = {
                    p + k: round(v, 5) for p, one in zip(prefixes, scored, strict=True) for k, v in one.row.items()
                }
                rows.writerow({"id": _as_text(frame.name)} | cells)
                if scored[0].badness is None:
                    targetless += 1
                    continue
                totals = add(
                    totals, {"data": description} | {p: one.sums for p, one in zip(prefixes, scored, strict=True)}
                )
                sources[frame.target_source] += methods[0].task == "normals"
                ends = sorted([*ends, (scored[0].badness, index, cells)])
                del ends[_EXHIBITS:-_EXHIBITS]
        except MissingPrediction as fault:
            raise InputError(str(fault)) from fault
        if not totals:
            hint = f"it has no {scorer.target}; for normals, --targets fitted makes them from the depth"
            raise InputError(f"{config.data}: no frame could be scored: {skipped[0] if skipped else hint}")

        exhibits = [
            Exhibit(one.frame.name, one.frame.example, one.answers, cells)
            for _, index, cells in ends
            for one in [case(index)]
        ]
        results = {key: header[key] for key in ("written_by", "format_version")} | {
            "method": methods[0].name,
            "data": frames.description,
            "protocol": name,
            "frames": len(frames) + len(frames.faults) - len(skipped) - targetless,
            "frames_without_target": targetless,
            "skipped": skipped,
            "targets": dict(+sources),
            "notes": _notes(config, +sources, exhibits),
            **scorer.summarise(totals[""]),
        }
        if "objects" in totals["data"]:
            objects, coverage, images = totals["data"]["objects"]
            results["objects"] = {"per_image": objects / images, "coverage": 100 * coverage / images}
        if len(methods) > 1:
            results["against"] = {"method": methods[1].name} | scorer.summarise(totals["against_"])
        write_json(out / "results.json", results)
        table.seek(0)
        with whole_file(out / "per_image.csv") as partial, partial.open("w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(table, file)
    write_report(out / "report.html", results, methods[0].task, totals["data"]["panoramas"], exhibits)
    return results
