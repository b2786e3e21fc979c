"""A run's folder: its settings, its checkpoints, its log and its latest weights."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading, write_json
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.step import State
from sphere_normals.weights import Leg

FORMAT_VERSION = 1
_MAY_CHANGE = ("steps", "decay_steps", "learning_rate", "save_every")


def settings_of(config: TrainConfig) -> dict[str, Any]:
    """The config as JSON holds it. Where a run started from is told by its earlier legs, not by a path."""
    return json.loads(json.dumps({key: value for key, value in asdict(config).items() if key != "start_from"}))


class RunFolder:
    def __init__(self, path: Path, config: TrainConfig, earlier_legs: tuple[Leg, ...]) -> None:
        """Opens a new or empty folder, or one that holds the same run. Refuses any other."""
        self.path, self.earlier_legs = path, earlier_legs
        self.weights = path / "weights.safetensors"
        record, settings = path / "run.json", settings_of(config)
        if record.exists():
            with reading(record, "a run's settings", KeyError, TypeError):
                stored = json.loads(record.read_bytes())
                if stored["format_version"] != FORMAT_VERSION:
                    raise InputError(f"{path}: a run of format {stored['format_version']} needs a newer sphere-normals")
                changed = [
                    key for key in settings if key not in _MAY_CHANGE and settings[key] != stored["settings"][key]
                ]
                self.earlier_legs = tuple(Leg(**leg) for leg in stored["earlier_legs"])
            if config.start_from and earlier_legs != self.earlier_legs:
                changed.append("start_from")
            if changed:
                raise InputError(f"{path}: holds a run with another {', '.join(changed)}; choose a new --run-dir")
        elif path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
            raise InputError(f"{path}: not empty, and not a run folder; choose a new --run-dir")
        legs = list(map(asdict, self.earlier_legs))
        write_json(record, {"format_version": FORMAT_VERSION, "settings": settings, "earlier_legs": legs})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self._checkpoints = ocp.CheckpointManager((path / "checkpoints").resolve(), options=options)

    @property
    def latest_step(self) -> int:
        return self._checkpoints.latest_step() or 0

    def restore(self, like: State) -> State:
        """The latest checkpoint, on the devices of `like`."""
        return self._checkpoints.restore(self.latest_step, args=ocp.args.StandardRestore(like))

    def save(self, step: int, state: State, figures: dict[str, float]) -> None:
        self._checkpoints.save(step, args=ocp.args.StandardSave(state))
        with (self.path / "log.jsonl").open("a") as log:
            print(json.dumps({"step": step} | figures), file=log)
