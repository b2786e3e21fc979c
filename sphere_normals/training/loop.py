"""The training loop."""

import contextlib
import itertools
import math
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh

from sphere_normals.data.sources import LabelledFrames, open_frames
from sphere_normals.data.targets import CHECKED_FRAMES, check_targets
from sphere_normals.errors import InputError
from sphere_normals.inference.migrations import migrated
from sphere_normals.inference.weights import Weights
from sphere_normals.io import remote
from sphere_normals.io.progress import progress_bar
from sphere_normals.models.config import NetworkConfig
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.history import settings_of
from sphere_normals.training.log import Log, headline, means_of
from sphere_normals.training.run_folder import WEIGHTS, Opened, Request, RunFolder, began_without_depth_error, open_run
from sphere_normals.training.start import starting_weights
from sphere_normals.training.step import REPLICATED, State, Trainer, from_hosts, initial_state
from sphere_normals.training.stream import Batch, check_frames, frame_stream, room_streams
from sphere_normals.training.tasks import Figures

_ROOMS = "Rooms and depth cameras simulated by sphere-normals; no photograph, scan or third-party asset."
_PICTURES = 4  # Of validation examples, for TensorBoard.
_HEADLINE_STEPS = 20  # The progress bar shows their mean, since one step's error is mostly its batch's.


class Outcome(NamedTuple):
    step: int  # Short of the last one if the run was asked to stop.
    weights: str


class _Position(NamedTuple):
    """Where a run stands."""

    state: State
    step: int
    earlier_examples: int  # Of the legs before this one.


class _Batches(NamedTuple):
    training: Iterator[Batch]
    validation: list[Batch]  # The same for every validation.


class _Stepped(NamedTuple):
    state: State
    figures: Figures
    waited_seconds: float  # For the next batch, by the devices.


class _Validation(NamedTuple):
    means: dict[str, float]
    pictures: list[np.ndarray]


@dataclass
class _Interval:
    """The steps since the last checkpoint."""

    began: float = field(default_factory=time.monotonic)
    figures: list[Figures] = field(default_factory=list)
    waited_seconds: float = 0.0


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """SIGTERM, which schedulers send before they take a machine back, sets the event."""
    asked = threading.Event()
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda *_: asked.set())
            stack.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        yield asked


def _from_first_process[Tree](tree: Tree) -> Tree:
    return multihost_utils.broadcast_one_to_all(tree) if jax.process_count() > 1 else tree


def _on_any_process(flag: bool) -> bool:
    return bool(multihost_utils.process_allgather(np.array(flag)).any()) if jax.process_count() > 1 else flag


def _check_targets(config: TrainConfig, frames: LabelledFrames) -> None:
    if config.network.task == "normals":
        check_targets(frames.description, frames.sample(CHECKED_FRAMES))


def _training_frames(config: TrainConfig) -> LabelledFrames | None:
    """None for a run on rendered rooms."""
    frames = open_frames(config.data, config.split) if config.data else None
    if frames:
        check_frames(config, frames)
        _check_targets(config, frames)
    return frames


def _held_out_frames(config: TrainConfig, frames: LabelledFrames | None) -> LabelledFrames | None:
    """Those that an option names; else the training data's own split for validation, if it has one."""
    has_own_split = frames is not None and "validation" in frames.splits
    path = config.validation_data or (config.data if has_own_split else None)
    if path is None:
        return None
    held_out = open_frames(path, usual=("validation", "test"))
    _check_targets(config, held_out)
    return held_out


def _batches(config: TrainConfig, mesh: Mesh, frames: LabelledFrames | None, cache: Path, at: _Position) -> _Batches:
    if frames is None:
        training, validation = room_streams(config, mesh, cache, at.earlier_examples, at.step)
    else:
        training = frame_stream(config, mesh, frames, config.seed, at.step)
        validation = None
    if (held_out := _held_out_frames(config, frames)) is not None:
        validation = frame_stream(config, mesh, held_out, None)
    count = math.ceil(config.validation_examples / config.batch_size)
    return _Batches(training, list(itertools.islice(validation or (), count)))


def _validate(trainer: Trainer, state: State, batches: list[Batch]) -> _Validation:
    scored = [trainer.score(state.params, batch.parts) for batch in batches]
    pictures = [picture for _, of_batch in scored for picture in of_batch]
    return _Validation(means_of([figures for figures, _ in scored]), pictures[:_PICTURES])


@contextlib.contextmanager
def _opened(run_dir: Path, request: Request, fresh: State) -> Iterator[Opened | None]:
    """On the first process. If it refuses the folder, the others must not wait for it."""
    with contextlib.ExitStack() as stack:
        opened = None
        refusal = None
        try:
            if jax.process_index() == 0:
                opened = stack.enter_context(open_run(run_dir, request, fresh))
        except (InputError, OSError) as fault:
            refusal = fault
        if _on_any_process(refusal is not None):
            raise refusal or InputError(f"{run_dir}: process 0 cannot use this run folder")
        yield opened


def _resumed_state(opened: Opened, config: TrainConfig) -> State:
    for step in opened.damaged:
        print(f"the checkpoint of step {step} is damaged, and was set aside", flush=True)
    if not opened.step:
        return opened.state
    print(f"resuming from step {opened.step}", flush=True)
    state = migrated(opened.state, config.network)
    if opened.folder.weights_step < opened.step:  # The run was killed between a checkpoint and its weights.
        opened.folder.export(opened.step, state)
    return state


def _starting_position(config: TrainConfig, mesh: Mesh, opened: Opened | None, fresh: State) -> _Position:
    """That of the first process, which alone has `opened` the run folder, on every process and device."""
    own = _Position(fresh, step=0, earlier_examples=0)
    if opened:
        earlier_examples = sum(leg.examples for leg in opened.folder.history.earlier_legs)
        own = _Position(_resumed_state(opened, config), opened.step, earlier_examples)
    shared = _from_first_process(own)
    return _Position(from_hosts(shared.state, mesh, REPLICATED), int(shared.step), int(shared.earlier_examples))


def _steps(trainer: Trainer, state: State, batches: Iterator[Batch], count: int) -> Iterator[_Stepped]:
    batch = next(batches)
    for left in reversed(range(count)):
        names = batch.names
        state, pending = trainer.step(state, batch.parts)
        asked_at = time.monotonic()
        batch = next(batches) if left else batch  # While the devices work.
        are_idle = jax.tree.leaves(pending)[0].is_ready()
        waited_seconds = time.monotonic() - asked_at if are_idle else 0.0
        figures = jax.device_get(pending)
        if not np.isfinite(figures["loss"] + figures["gradient_norm"]).all():
            raise FloatingPointError(f"a step is not finite, on {', '.join(names)}; the last checkpoint is untouched")
        yield _Stepped(state, figures, waited_seconds)


def _log_interval(log: Log, step: int, interval: _Interval, pace: float, validation: _Validation) -> str:
    """Returns the line for the terminal."""
    means = means_of(interval.figures)
    speed = {"examples_per_second": pace, "input_wait_seconds": round(interval.waited_seconds, 3)}
    held_out = {f"validation/{name}": value for name, value in validation.means.items()}
    log.write(step, means | speed | held_out, validation.pictures)
    scores = headline(means) + (f", validation {headline(validation.means)}" if held_out else "")
    return f"step {step}: {scores}, {pace} examples a second, {interval.waited_seconds:.1f} s waiting for input"


def _run_steps(trainer: Trainer, config: TrainConfig, batches: _Batches, run: RunFolder | None, at: _Position) -> int:
    """Returns the step that it has reached. Only the first process has a `run`."""
    step = at.step
    log = Log(run.path, step) if run else None
    interval = _Interval()
    with progress_bar() as bar, _stop_requests() as asked:
        task = bar.add_task("training", total=config.steps, completed=step, visible=run is not None)
        for stepped in _steps(trainer, at.state, batches.training, config.steps - step):
            step += 1
            interval.figures.append(stepped.figures)
            interval.waited_seconds += stepped.waited_seconds
            bar.update(task, completed=step, description=headline(means_of(interval.figures[-_HEADLINE_STEPS:])))

            is_stopping = _on_any_process(asked.is_set())
            is_due = step % config.save_every == 0 or step == config.steps
            if not (is_due or is_stopping):
                continue
            pace = round(len(interval.figures) * config.batch_size / (time.monotonic() - interval.began), 1)
            validation = _validate(trainer, stepped.state, [] if is_stopping else batches.validation)
            if run and log:
                line = _log_interval(log, step, interval, pace, validation)
                run.save(step, jax.device_get(stepped.state))
                bar.console.print(line)
            if is_stopping:
                break
            interval = _Interval()
    return step


def _as_begun(config: TrainConfig, run_dir: Path) -> TrainConfig:
    """A run goes on with the network that it began with, though the preset has since gained a head."""
    is_older = _on_any_process(jax.process_index() == 0 and began_without_depth_error(run_dir))
    if is_older and isinstance(config.network, NetworkConfig):
        return replace(config, network=replace(config.network, depth_error=False))
    return config


def _mesh(config: TrainConfig) -> Mesh:
    mesh = Mesh(np.array(jax.devices()), ("data",))
    if config.batch_size % mesh.size:
        raise InputError(f"a batch of {config.batch_size} cannot be shared among {mesh.size} devices")
    return mesh


def _request(config: TrainConfig, frames: LabelledFrames | None, start: Weights) -> Request:
    """What the run folder must agree with, and will record."""
    return Request(
        settings_of(config, frames.fingerprint if frames else None),
        config.network,
        data=frames.description if frames else _ROOMS,
        start=start.legs if config.start_from or config.imagenet else None,
    )


def _default_cache(run_dir: Path) -> Path:
    """Rooms are read at every step, so those of a run in a bucket stay on this machine."""
    return remote.local_copy(Path("gs:/.rooms")) if remote.is_remote(run_dir) else run_dir / "cache"


def train(config: TrainConfig, run_dir: Path, cache_dir: Path | None = None) -> Outcome:
    """Trains on every device of every process up to `config.steps`, resuming the run in `run_dir`."""
    mesh = _mesh(config)
    config = _as_begun(config, run_dir)
    frames = _training_frames(config)
    start = starting_weights(config)
    fresh = initial_state(config, start.params)
    with _opened(run_dir, _request(config, frames, start), fresh) as opened:
        position = _starting_position(config, mesh, opened, fresh)
        step = position.step
        if step < config.steps:
            batches = _batches(config, mesh, frames, cache_dir or _default_cache(run_dir), position)
            step = _run_steps(Trainer(config, mesh), config, batches, opened.folder if opened else None, position)
    return Outcome(step, str(remote.address(run_dir) / WEIGHTS))
