"""A run's folder: its settings, its checkpoints and its latest weights. Only the first process touches it."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp
from etils import epath

from sphere_normals.errors import InputError
from sphere_normals.inference.weights import Leg
from sphere_normals.io import remote
from sphere_normals.io.files import reading, write_json
from sphere_normals.models.config import network_config
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.step import State

FORMAT_VERSION = 2
_MAY_CHANGE = ("steps", "decay_steps", "learning_rate", "save_every", "validation_examples", "precision")
_PLACES = ("start_from", "imagenet", "validation_data")
_WHOLE = "commit_success.txt"  # A bucket cannot rename a folder, so this is copied last.


def _as_json(record: Any) -> Any:
    return json.loads(json.dumps(record, default=str))


def settings_of(config: TrainConfig, fingerprint: str | None = None) -> dict[str, Any]:
    """The config as JSON holds it, without paths: earlier legs tell where a run started, and a fingerprint its data."""
    settings = {key: value for key, value in asdict(config).items() if key not in _PLACES}
    return _as_json(settings | {"data": fingerprint, "split": None})


class RunFolder:
    """`path` is where the run is worked on: for a folder in a bucket, a local copy that `publish` sends back."""

    def __init__(self, path: Path, settings: dict[str, Any], earlier_legs: tuple[Leg, ...] | None) -> None:
        """Opens a new or empty folder, or one that holds the same run. Refuses any other."""
        self._bucket = remote.address(path) if remote.is_remote(path) else None
        self.path, self.earlier_legs = remote.local_copy(path), earlier_legs or ()
        self.weights, record = self.path / "weights.safetensors", self.path / "run.json"
        place = remote.address(path)
        if place.exists() and not (place / record.name).exists() and any(x.name[0] != "." for x in place.iterdir()):
            raise InputError(f"{place}: not empty, and not a run folder; choose a new --run-dir")
        if self._bucket:
            self._fetch(self._bucket)
        if record.exists():
            with reading(record, "a run's settings", KeyError, TypeError):
                stored = json.loads(record.read_bytes())
                if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
                    raise InputError(f"{path}: a run of format {stored['format_version']} needs a newer sphere-normals")
                # A setting that the file does not name has its default.
                old = settings_of(TrainConfig()) | stored["settings"]
                old["network"] = _as_json(asdict(network_config(old["network"])))
                old["render"] = settings["render"] | old["render"]  # But a run goes on in today's rooms.
                self.earlier_legs = tuple(Leg(**leg) for leg in stored["earlier_legs"])
            changed = [key for key in settings if key not in _MAY_CHANGE and settings[key] != old[key]]
            if earlier_legs is not None and earlier_legs != self.earlier_legs:
                changed.append("start_from")
            if changed:
                raise InputError(f"{path}: holds a run with another {', '.join(changed)}; choose a new --run-dir")
        legs = list(map(asdict, self.earlier_legs))
        write_json(record, {"format_version": FORMAT_VERSION, "settings": settings, "earlier_legs": legs})

        (self.path / "checkpoints").mkdir(exist_ok=True)
        alone = ocp.options.MultiprocessingOptions(active_processes={0} if jax.process_count() > 1 else None)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            multiprocessing_options=alone,
        )
        self._checkpoints = ocp.CheckpointManager((self.path / "checkpoints").resolve(), options=options)

    def _fetch(self, bucket: epath.Path) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        if bucket.exists():
            remote.copy_tree(bucket, epath.Path(self.path))
        for checkpoint in self.path.glob("checkpoints/*"):
            if not (checkpoint / _WHOLE).exists():
                shutil.rmtree(checkpoint)

    @property
    def latest_step(self) -> int:
        return self._checkpoints.latest_step() or 0

    def restore(self, like: State) -> State:
        """The latest checkpoint, on the host."""
        return self._checkpoints.restore(self.latest_step, args=ocp.args.StandardRestore(like))

    def save(self, step: int, state: State) -> None:
        self._checkpoints.save(step, args=ocp.args.StandardSave(state))

    def publish(self) -> None:
        """Sends a bucket the latest checkpoint and the other files, and then removes the checkpoints that have gone."""
        if not self._bucket:
            return
        for entry in sorted(self.path.iterdir(), key=lambda entry: entry.name != "run.json"):
            if entry.name != "checkpoints":
                remote.copy_tree(epath.Path(entry), self._bucket / entry.name)
        latest, sent = self.path / "checkpoints" / str(self.latest_step), self._bucket / "checkpoints"
        if not (sent / latest.name / _WHOLE).exists():
            if (sent / latest.name).exists():
                (sent / latest.name).rmtree()
            (latest / _WHOLE).touch()
            remote.copy_tree(epath.Path(latest), sent / latest.name, last=[_WHOLE])
        for checkpoint in sent.iterdir():
            if not (self.path / "checkpoints" / checkpoint.name).exists():
                (checkpoint / _WHOLE).unlink(missing_ok=True)
                checkpoint.rmtree()
