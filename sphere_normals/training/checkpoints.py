"""A run's Orbax checkpoints. One that is damaged gives way to the one before."""

import contextlib
import hashlib
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import jax
import orbax.checkpoint as ocp

from sphere_normals.errors import one_line
from sphere_normals.io.files import read_json, write_json, writing
from sphere_normals.training.step import State

_KEPT = 2  # The latest, and one to fall back to.
_DIGESTS = "digests.json"  # Orbax keeps no checksum of the arrays, and would restore a changed byte.


def _unless_late_callback(event: sys.UnraisableHookArgs) -> None:
    """After a failure, TensorStore's other reads and writes still report to the event loop that Orbax has closed."""
    if str(event.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(event)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Orbax logs a traceback from each of its threads, and then raises the same error."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger("absl").addFilter(drop)
    try:
        yield
    except Exception:
        sys.unraisablehook = _unless_late_callback
        raise
    finally:
        logging.getLogger("absl").removeFilter(drop)


def _digests(checkpoint: Path) -> dict[str, str]:
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    files = (path for path in checkpoint.glob("*/**/*") if path.is_file())
    return {path.relative_to(checkpoint).as_posix(): digest(path) for path in files}


def _has_changed(checkpoint: Path) -> bool:
    """An older one has no digests. If it is cut, Orbax will tell."""
    stored = read_json(checkpoint / _DIGESTS) if (checkpoint / _DIGESTS).exists() else {}
    return not stored.items() <= _digests(checkpoint).items()


def _system_error(error: ValueError) -> OSError:
    """TensorStore tells of a full disk in a long ValueError, which ends with the system's code."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return OSError(os.strerror(int(code[1])) if code else one_line(error))


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        alone = ocp.options.MultiprocessingOptions(active_processes={0} if jax.process_count() > 1 else None)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=_KEPT,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            multiprocessing_options=alone,
        )
        with _quietly():
            self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    @property
    def steps(self) -> list[int]:
        return sorted(self._manager.all_steps())

    def _restore(self, step: int, like: State) -> State | None:
        checkpoint = self.folder / str(step)
        try:
            if _has_changed(checkpoint):
                return None
            with _quietly():
                return self._manager.restore(step, args=ocp.args.StandardRestore(like))
        except ValueError, KeyError, OSError:
            return None

    def latest_whole(self, like: State) -> tuple[int, State]:
        """The step and the state, on the host. Without a whole checkpoint they are 0 and `like`."""
        for step in reversed(self.steps):
            if (state := self._restore(step, like)) is not None:
                return step, state
        return 0, like

    def set_aside_after(self, step: int) -> list[int]:
        """Makes way for later checkpoints. They are only renamed, in case the fault was the disk's and passes."""
        later = [one for one in self.steps if one > step]
        for one in later:
            aside = self.folder / f"damaged-{one}"
            shutil.rmtree(aside, ignore_errors=True)
            (self.folder / str(one)).rename(aside)
        if later:
            with _quietly():
                self._manager.reload()
        return later

    def save(self, step: int, state: State) -> None:
        checkpoint = self.folder / str(step)
        with writing(checkpoint), _quietly():
            try:
                self._manager.save(step, args=ocp.args.StandardSave(state))
            except ValueError as error:
                raise _system_error(error) from error
        write_json(checkpoint / _DIGESTS, _digests(checkpoint))
