"""Training and scoring through the command line, skipping what is already done."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "sphere_normals", *map(str, arguments)], check=True)


def train(preset: str, run: Path, steps: int, *options: object) -> list[dict[str, float]]:
    """Returns the run's log."""

    def log() -> list[dict[str, float]]:
        path = run / "log.jsonl"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    if not log() or log()[-1]["step"] < steps:
        command("train", preset, "--run-dir", run, "--steps", steps, *options)
    return log()


def evaluate(data: Path, out: Path, *options: object) -> dict[str, Any]:
    if not (out / "results.json").exists():
        command("evaluate", "--data", data, "--out", out, *options)
    return json.loads((out / "results.json").read_bytes())
