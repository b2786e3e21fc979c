"""A run's curves and pictures: log.jsonl, and TensorBoard's events."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from tensorboardX import SummaryWriter

from sphere_normals.io.files import write_whole
from sphere_normals.training.tasks import Figures


def means_of(history: Sequence[Figures]) -> dict[str, float]:
    sums = {name: np.sum([figures[name] for figures in history], 0, float) for name in history[0]} if history else {}
    return {name: round(float(total / count), 5) for name, (total, count) in sums.items() if count}


def headline(means: dict[str, float]) -> str:
    forms = {"error_deg": "error {:.2f}°", "accuracy": "accuracy {:.1f}%", "loss": "loss {:.4g}"}
    return next((form.format(means[name]) for name, form in forms.items() if name in means), "")


class Log:
    def __init__(self, folder: Path, step: int) -> None:
        """Forgets whatever was logged after `step`, by a run that was killed before its checkpoint was whole."""
        self._path = folder / "log.jsonl"
        lines = self._path.read_text().splitlines(keepends=True) if self._path.exists() else []
        self._lines = [line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= step]
        self._events = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, figures: dict[str, float], pictures: Sequence[UInt8[np.ndarray, "h w 3"]]) -> None:
        self._lines.append(json.dumps({"step": step} | figures) + "\n")
        write_whole(self._path, "".join(self._lines).encode())
        for name, value in figures.items():
            self._events.add_scalar(name if "/" in name else f"training/{name}", value, step)
        if pictures:
            self._events.add_image("validation/colour, answer, target", np.vstack(pictures), step, dataformats="HWC")
        self._events.close()  # Unlike `flush`, this waits for the writer's thread. The next write opens a new file.
