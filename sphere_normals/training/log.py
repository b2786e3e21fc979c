"""A run's curves and pictures: log.jsonl, and TensorBoard's events."""

import contextlib
import json
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import image, scalar

from sphere_normals.io.files import write_whole, writing
from sphere_normals.training.tasks import Figures


def means_of(history: Sequence[Figures]) -> dict[str, float]:
    sums = {name: np.sum([figures[name] for figures in history], 0, float) for name in history[0]} if history else {}
    return {name: round(float(total / count), 5) for name, (total, count) in sums.items() if count}


def headline(means: dict[str, float]) -> str:
    forms = {"error_deg": "error {:.2f}°", "accuracy": "accuracy {:.1f}%", "loss": "loss {:.4g}"}
    return next((form.format(means[name]) for name, form in forms.items() if name in means), "")


def _rows_until(path: Path, step: int) -> list[str]:
    rows = []
    for line in path.read_text(errors="replace").splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError, KeyError, TypeError):  # A damaged line is not worth a run.
            if json.loads(line)["step"] <= step:
                rows.append(line)
    return rows


def _write_events(path: Path, events: Sequence[Event]) -> None:
    """Not through `SummaryWriter`, whose thread would die of a full disk with a traceback."""
    with writing(path):
        path.parent.mkdir(exist_ok=True)
        with contextlib.closing(RecordWriter(str(path))) as records:
            for event in events:
                records.write(event.SerializeToString())


class Log:
    def __init__(self, folder: Path, step: int) -> None:
        """Forgets whatever was logged after `step`, by a run that was killed before its checkpoint was whole."""
        self._folder = folder
        self._rows = _rows_until(folder / "log.jsonl", step)
        self._pending = [Event(step=step + 1, session_log=SessionLog(status=SessionLog.START))]  # TensorBoard too.

    def write(self, step: int, figures: dict[str, float], pictures: Sequence[UInt8[np.ndarray, "h w 3"]]) -> None:
        self._rows.append(json.dumps({"step": step} | figures))
        write_whole(self._folder / "log.jsonl", "".join(f"{row}\n" for row in self._rows).encode())

        summaries = [scalar(name if "/" in name else f"training/{name}", value) for name, value in figures.items()]
        if pictures:
            summaries.append(image("validation/colour, answer, target", np.vstack(pictures), dataformats="HWC"))
        now = time.time()
        events = [Event(wall_time=now, file_version="brain.Event:2"), *self._pending]
        events += [Event(wall_time=now, step=step, summary=summary) for summary in summaries]
        _write_events(self._folder / "tensorboard" / f"events.out.tfevents.{now:.6f}", events)
        self._pending = []
