"""The training loop."""

import contextlib
import itertools
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh

from sphere_normals.data.sources import Frames, open_frames
from sphere_normals.data.targets import CHECKED_FRAMES, check_targets
from sphere_normals.errors import InputError
from sphere_normals.inference.migrations import migrated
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
_PICTURES = 4


class Outcome(NamedTuple):
    step: int  # Short of the last one if the run was asked to stop.
    weights: str


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """SIGTERM, which schedulers send before they take a machine back, sets the event."""
    asked = threading.Event()
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda *_: asked.set())
            stack.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        yield asked


def _from_first_process(tree: Any) -> Any:
    return multihost_utils.broadcast_one_to_all(tree) if jax.process_count() > 1 else tree


def _on_any_process(flag: bool) -> bool:
    return bool(multihost_utils.process_allgather(np.array(flag)).any()) if jax.process_count() > 1 else flag


def _check_targets(config: TrainConfig, frames: Frames) -> None:
    if getattr(config.network, "task", "normals") == "normals":
        check_targets(frames.description, frames.sample(CHECKED_FRAMES))


def _streams(
    config: TrainConfig, mesh: Mesh, frames: Frames | None, cache: Path, step: int, earlier: int
) -> tuple[Iterator[Batch], list[Batch]]:
    """Training batches from `step` on, and those of every validation."""
    if frames is None:
        training, validation = room_streams(config, mesh, cache, earlier, step)
    else:
        training, validation = frame_stream(config, mesh, frames, config.seed, step), None
    held_out = config.validation_data or (frames and "validation" in frames.splits and config.data)
    if held_out:
        others = open_frames(held_out, usual=("validation", "test"))
        _check_targets(config, others)
        validation = frame_stream(config, mesh, others, None)
    return training, list(itertools.islice(validation or (), -(-config.validation_examples // config.batch_size)))


def _validate(trainer: Trainer, state: State, batches: list[Batch]) -> tuple[dict[str, float], list[np.ndarray]]:
    scored = [trainer.score(state.params, batch.parts) for batch in batches]
    return means_of([figures for figures, _ in scored]), [one for _, some in scored for one in some][:_PICTURES]


@contextlib.contextmanager
def _opened(run_dir: Path, request: Request, fresh: State) -> Iterator[Opened | None]:
    """On the first process. If it refuses the folder, the others must not wait for it."""
    with contextlib.ExitStack() as stack:
        opened, refusal = None, None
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


def _steps(
    trainer: Trainer, state: State, batches: Iterator[Batch], count: int
) -> Iterator[tuple[State, Figures, float]]:
    """The state and the figures after each step, and how many seconds the devices waited for the next batch."""
    batch = next(batches) if count > 0 else Batch([], [])
    for left in reversed(range(count)):
        names, (state, pending) = batch.names, trainer.step(state, batch.parts)
        asked_at = time.monotonic()
        batch = next(batches) if left else batch  # While the devices work.
        waited = (time.monotonic() - asked_at) * jax.tree.leaves(pending)[0].is_ready()
        figures = jax.device_get(pending)
        if not np.isfinite(figures["loss"] + figures["gradient_norm"]).all():
            raise FloatingPointError(f"a step is not finite, on {', '.join(names)}; the last checkpoint is untouched")
        yield state, figures, waited


def _run_steps(
    trainer: Trainer,
    config: TrainConfig,
    streams: tuple[Iterator[Batch], list[Batch]],
    run: RunFolder | None,
    step: int,
    state: State,
) -> int:
    """Goes on from `step`, and returns the step that it has reached. Only the first process has a `run`."""
    training, validation = streams
    log = Log(run.path, step) if run else None
    history, since, waited = [], time.monotonic(), 0.0
    with progress_bar() as bar, _stop_requests() as asked:
        task = bar.add_task("training", total=config.steps, completed=step, visible=run is not None)
        for latest, figures, wait in _steps(trainer, state, training, config.steps - step):
            step, waited, stopping = step + 1, waited + wait, _on_any_process(asked.is_set())
            history.append(figures)
            bar.update(task, completed=step, description=headline(means_of(history[-20:])))
            if step % config.save_every and step < config.steps and not stopping:
                continue
            pace = round(len(history) * config.batch_size / (time.monotonic() - since), 1)
            means, (held_out, pictures) = means_of(history), _validate(trainer, latest, [] if stopping else validation)
            if run and log:
                speed = {"examples_per_second": pace, "input_wait_seconds": round(waited, 3)}
                log.write(step, means | speed | {f"validation/{key}": x for key, x in held_out.items()}, pictures)
                run.save(step, jax.device_get(latest))
                scores = headline(means) + (f", validation {headline(held_out)}" if held_out else "")
                bar.console.print(f"step {step}: {scores}, {pace} examples a second, {waited:.1f} s waiting for input")
            if stopping:
                break
            history, since, waited = [], time.monotonic(), 0.0
    return step


def _as_begun(config: TrainConfig, run_dir: Path) -> TrainConfig:
    """A run goes on with the network that it began with, though the preset has since gained a head."""
    is_older = _on_any_process(jax.process_index() == 0 and began_without_depth_error(run_dir))
    if is_older and isinstance(config.network, NetworkConfig):
        return replace(config, network=replace(config.network, depth_error=False))
    return config


def train(config: TrainConfig, run_dir: Path, cache_dir: Path | None = None) -> Outcome:
    """Trains on every device of every process up to `config.steps`, resuming the run in `run_dir`."""
    mesh = Mesh(np.array(jax.devices()), ("data",))
    if config.batch_size % mesh.size:
        raise InputError(f"a batch of {config.batch_size} cannot be shared among {mesh.size} devices")
    config = _as_begun(config, run_dir)
    frames = open_frames(config.data, config.split) if config.data else None
    if frames:
        check_frames(config, frames)
        _check_targets(config, frames)
    start = starting_weights(config)
    request = Request(
        settings_of(config, frames.fingerprint if frames else None),
        config.network,
        data=frames.description if frames else _ROOMS,
        start=start.legs if config.start_from or config.imagenet else None,
    )
    cache = cache_dir or (remote.local_copy(Path("gs:/.rooms")) if remote.is_remote(run_dir) else run_dir / "cache")
    state, step, earlier = initial_state(config, start.params), 0, 0
    with _opened(run_dir, request, state) as opened:
        if opened:
            state, step = _resumed_state(opened, config), opened.step
            earlier = sum(leg.examples for leg in opened.folder.history.earlier_legs)
        state, *counts = _from_first_process((state, step, earlier))
        state, (step, earlier) = from_hosts(state, mesh, REPLICATED), map(int, counts)
        if step < config.steps:
            streams = _streams(config, mesh, frames, cache, step, earlier)
            step = _run_steps(Trainer(config, mesh), config, streams, opened.folder if opened else None, step, state)
    return Outcome(step, str(remote.address(run_dir) / WEIGHTS))
