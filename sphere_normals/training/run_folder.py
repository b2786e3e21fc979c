"""A run's folder: its history, its checkpoints and its latest weights. Only the first process touches it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sphere_normals.errors import InputError
from sphere_normals.inference.weights import Leg, Weights, load_weights, save_weights
from sphere_normals.io import remote
from sphere_normals.models.config import AnyNetworkConfig
from sphere_normals.outputs.folders import locked
from sphere_normals.training.bucket import Bucket, working_copy
from sphere_normals.training.checkpoints import Checkpoints
from sphere_normals.training.history import History, Settings, read_history, write_history
from sphere_normals.training.step import State

WEIGHTS = "weights.safetensors"
_HISTORY = "run.json"
_CHECKPOINTS = "checkpoints"


class Request(NamedTuple):
    """The run that a command asks for."""

    settings: Settings
    network: AnyNetworkConfig
    data: str  # In words, for the weights' legs.
    start: (
        tuple[Leg, ...] | None
    )  # Of the weights to start from. None if the command names none, as a resuming one may.


@dataclass(frozen=True)
class RunFolder:
    path: Path  # Where the run is worked on: for a folder in a bucket, a local copy.
    request: Request
    history: History
    weights_step: int  # Of the weights that the folder held when it was opened.
    checkpoints: Checkpoints
    bucket: Bucket | None

    def export(self, step: int, state: State) -> None:
        """Writes the weights, unless the run is still catching up with those of a checkpoint that was lost."""
        if step >= self.weights_step:
            legs = self.history.legs(step, self.request.data)
            save_weights(self.path / WEIGHTS, Weights(state.params, self.request.network, legs))
        if self.bucket:
            self.bucket.publish(step)

    def save(self, step: int, state: State) -> None:
        self.checkpoints.save(step, state)
        self.export(step, state)


class Opened(NamedTuple):
    folder: RunFolder
    step: int
    state: State  # As stored, on the host.
    damaged: list[int]  # The steps of later checkpoints that could not be read.


def _stored_history(path: Path, name: object, request: Request) -> History:
    """Refuses another run. A folder in which no step was ever saved holds none."""
    if not (path / WEIGHTS).exists() and not any(entry.name.isdecimal() for entry in path.glob(f"{_CHECKPOINTS}/*")):
        return History(request.start or ())
    history = read_history(path / _HISTORY)
    changed = history.other_recipe(request.settings)
    if request.start not in (None, history.earlier_legs):
        changed.append("start_from")
    if changed:
        raise InputError(f"{name}: holds a run with another {', '.join(changed)}; choose a new --run-dir")
    return history


def _weights_step(path: Path, history: History, batch_size: int) -> int:
    """0 if the file is absent or damaged, so that it is written again."""
    try:
        examples = load_weights(path).examples
    except InputError:
        return 0
    return (examples - sum(leg.examples for leg in history.earlier_legs)) // batch_size


def _open(path: Path, name: object, request: Request, fresh: State, bucket: Bucket | None) -> Opened:
    settings = request.settings
    history = _stored_history(path, name, request)
    if not history.stretches:  # First, since it marks the folder as a run's.
        write_history(path / _HISTORY, history.going_on(0, settings))
    checkpoints = Checkpoints(path / _CHECKPOINTS)
    step, state = checkpoints.latest_whole(fresh)
    if not step and (path / WEIGHTS).exists():
        raise InputError(
            f"{name}: has weights, but no whole checkpoint to go on from; "
            f"choose a new --run-dir, with --start-from {name}/{WEIGHTS}"
        )
    weights_step = _weights_step(path / WEIGHTS, history, settings["batch_size"])
    reached = max(step, weights_step)
    if settings["steps"] <= reached and (unused := history.until(reached).other_schedule(settings)):
        raise InputError(
            f"{name}: has reached step {reached}, so no step would use this {', '.join(unused)}; "
            "ask for more --steps, or choose a new --run-dir"
        )

    if not step:  # It starts from what this command names, whatever an earlier one did.
        history = History(request.start or ())
    if step < settings["steps"]:
        history = history.going_on(step, settings)
        write_history(path / _HISTORY, history)
    damaged = checkpoints.set_aside_after(step)
    if bucket:
        bucket.take_over()
    return Opened(RunFolder(path, request, history, weights_step, checkpoints, bucket), step, state, damaged)


def began_without_depth_error(run_dir: Path) -> bool:
    """As runs of formats 1 and 2 did. Whatever is wrong with the folder is left for `open_run` to say."""
    with contextlib.suppress(InputError, OSError, KeyError):
        network = read_history(remote.address(run_dir) / _HISTORY).stretches[-1].settings["network"]
        return "task" not in network and not network.get("depth_error")
    return False


@contextlib.contextmanager
def open_run(run_dir: Path, request: Request, fresh: State) -> Iterator[Opened]:
    """Locks a new or empty folder, or one that holds the same run, and refuses any other.

    `fresh` is the state at step 0.
    """
    address = remote.address(run_dir)
    bucket = Bucket(run_dir) if remote.is_remote(run_dir) else None
    path = working_copy(run_dir) if bucket else run_dir
    with locked(path):
        names = [entry.name for entry in address.iterdir()] if address.exists() else []
        if _HISTORY not in names and any(not name.startswith(".") for name in names):
            raise InputError(f"{address}: not empty, and not a run folder; choose a new --run-dir")
        if bucket:
            bucket.fetch()
        yield _open(path, address, request, fresh, bucket)
