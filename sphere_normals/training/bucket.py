"""A run folder in a bucket, which is worked on as a local copy."""

import secrets
import shutil
from pathlib import Path

from etils import epath

from sphere_normals.errors import InputError
from sphere_normals.io import remote

_WHOLE = "commit_success.txt"  # A bucket cannot rename a folder, so this is copied last.
_WRITER = ".writer"  # A bucket has no locks. The latest run puts its token here, and any other stops on seeing that.


def working_copy(run_dir: Path) -> Path:
    """Apart from the copy that `--weights gs://...` makes, which may be replaced at any time."""
    return remote.local_copy(Path("gs:/.runs", *run_dir.parts[1:]))


class Bucket:
    def __init__(self, run_dir: Path) -> None:
        self._address = remote.address(run_dir)
        self._copy = working_copy(run_dir)
        self._token = secrets.token_hex()

    def fetch(self) -> None:
        """Replaces the local copy, but for its lock."""
        for entry in self._copy.glob("[!.]*"):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if self._address.exists():
            remote.copy_tree(self._address, epath.Path(self._copy))
        for checkpoint in self._copy.glob("checkpoints/*"):
            if not (checkpoint / _WHOLE).exists():
                shutil.rmtree(checkpoint)

    def take_over(self) -> None:
        (self._address / _WRITER).write_text(self._token)
        self._drop_checkpoints_that_have_gone()

    def publish(self, step: int) -> None:
        """Sends that step's checkpoint and the other files."""
        if (self._address / _WRITER).read_text() != self._token:
            raise InputError(f"{self._address}: another run has taken over this folder, so this one stops")
        for entry in sorted(self._copy.glob("[!.]*"), key=lambda entry: entry.name != "run.json"):
            if entry.name not in ("checkpoints", "weights.safetensors"):
                remote.copy_tree(epath.Path(entry), self._address / entry.name)
        checkpoint = self._copy / "checkpoints" / str(step)
        sent = self._address / "checkpoints" / str(step)
        if not (sent / _WHOLE).exists():
            (checkpoint / _WHOLE).touch()
            remote.copy_tree(epath.Path(checkpoint), sent, last=[_WHOLE])
        # After their checkpoint, since a run with weights and no checkpoint cannot go on.
        remote.copy_tree(epath.Path(self._copy / "weights.safetensors"), self._address / "weights.safetensors")
        self._drop_checkpoints_that_have_gone()

    def _drop_checkpoints_that_have_gone(self) -> None:
        sent = self._address / "checkpoints"
        for checkpoint in sent.iterdir() if sent.exists() else ():
            if not (self._copy / "checkpoints" / checkpoint.name).exists():
                (checkpoint / _WHOLE).unlink(missing_ok=True)
                checkpoint.rmtree()
