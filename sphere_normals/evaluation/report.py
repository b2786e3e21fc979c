"""One HTML page that needs no other file: the verdict, tables, charts, and the best and worst frames."""

import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from sphere_normals.evaluation.charts import chart_groups
from sphere_normals.evaluation.gallery import Exhibit, strip_of
from sphere_normals.evaluation.measures import SECTIONS, Run
from sphere_normals.evaluation.tables import tables_of
from sphere_normals.evaluation.verdicts import verdict_of
from sphere_normals.outputs.keys import STYLE_SHEET

_HERE = Path(__file__).parent
_COLORS = ("#0969da", "#d4690b")  # Blue and orange, which the colour-blind tell apart.
_EXAMPLES = re.compile(r" \([\d,]+ examples\)$")  # Ends the name of weights.


def _short_names(names: list[str]) -> list[str]:
    """As short as still tells the methods apart."""
    for candidates in ([_EXAMPLES.sub("", name) for name in names], names):
        if len(set(candidates)) == len(names):
            return candidates
    return [f"{names[0]}, first", f"{names[1]}, second"]


def _runs(results: dict[str, Any]) -> list[Run]:
    methods = [results, results["against"]] if "against" in results else [results]
    names = _short_names([method["method"] for method in methods])
    return list(map(Run, names, _COLORS, methods, strict=False))


def report_page(results: dict[str, Any], task: str, panoramas: dict[str, np.ndarray], exhibits: list[Exhibit]) -> str:
    """`exhibits` run from the best frame to the worst."""
    runs = _runs(results)
    verdicts, tables = [], []
    for section in SECTIONS:
        if scored := [run for run in runs if section.key in run.scores]:
            verdicts.append(verdict_of(section, scored))
            tables += tables_of(section, scored)
    strips = [strip_of(exhibit, task, [run.name for run in runs]) for exhibit in exhibits]
    half = len(strips) // 2

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader([_HERE, STYLE_SHEET.parent]), autoescape=True)
    return templates.get_template("report.html").render(
        results=results,
        runs=runs,
        verdicts=verdicts,
        tables=tables,
        chart_groups=list(chart_groups(task, runs, panoramas)),
        galleries={"Worst frames": strips[half:][::-1], "Best frames": strips[:half]},
    )
