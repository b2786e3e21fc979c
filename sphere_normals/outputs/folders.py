"""Who may write where: a folder belongs to one run, is locked while written, and is replaced only on request."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from sphere_normals.errors import InputError
from sphere_normals.io.files import PARTIAL, as_json, read_json, write_json, writing
from sphere_normals.io.images import SUFFIXES

FORMAT_VERSION = 1

type Record = dict[str, Any]  # As JSON holds it.


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other runs out. The system frees the lock of a process that is killed.

    Folders that were made here and are still empty at the end go again, so that a refusal leaves nothing behind.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: a file, not a folder")
    made = list(itertools.takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    lock = FileLock(folder / ".lock", blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{folder}: another run is writing there; wait for it, or choose another folder") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes it on release instead.
            Path(lock.lock_file).unlink()
        lock.release()
        with contextlib.suppress(OSError):  # At the first that holds something.
            for path in made:
                path.rmdir()


def refuse_inputs_inside(folder: Path, inputs: Iterable[Path]) -> None:
    """What is written among a capture's files would be read with them. Identity sees through links and letter case."""
    if not folder.is_dir():
        return
    homes = {home: path for path in set(inputs) for home in (path.parent, Path(os.path.realpath(path)).parent)}
    for home, path in homes.items():
        place = home.resolve()
        if any(parent.exists() and parent.samefile(folder) for parent in (place, *place.parents)):
            raise InputError(f"{folder}: holds the input {path}; choose a folder of its own for --out")


@dataclass(frozen=True)
class FolderKind:
    """What one command's folders hold."""

    command: str
    entries: Collection[str]  # Every file and subfolder that the command may write, but for the record.
    record: str = "meta.json"
    holds_frames: bool = True  # Among other people's images, such a folder's would be taken for part of a capture.

    @property
    def header(self) -> Record:
        return {"written_by": f"sphere-normals {self.command}", "format_version": FORMAT_VERSION}

    def stored_record(self, folder: Path) -> Record | None:
        """None unless this command wrote the folder."""
        record = read_json(folder / self.record) if (folder / self.record).is_file() else None
        if not isinstance(record, dict) or record.get("written_by") != self.header["written_by"]:
            return None
        if record.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{folder}: a folder of format {record.get('format_version')} needs a newer sphere-normals"
            )
        return record


@dataclass(frozen=True)
class OutputFolder:
    """A folder that this run has locked, and in which it would spoil nobody else's files."""

    path: Path
    kind: FolderKind
    earlier: Record | None  # Of the run that wrote there last.

    def refuse(self, held: str) -> NoReturn:
        raise InputError(f"{self.path}: holds {held}; choose another --out, or pass --overwrite to replace it")

    def require_settings(self, settings: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> None:
        """Refuses an earlier run with other settings. `defaults` stand in for those that its record does not name."""
        if self.earlier is None:
            return
        if "settings" not in self.earlier:
            self.refuse("an earlier run's work")
        stored = as_json(defaults or {}) | self.earlier["settings"]
        if changed := [name for name, value in as_json(settings).items() if stored.get(name) != value]:
            self.refuse(f"a run that differs in {', '.join(changed)}")

    def write_record(self, record: Record) -> None:
        write_json(self.path / self.kind.record, self.kind.header | record)

    def clear(self) -> None:
        """Removes the earlier run. Its record is emptied first, so that no run goes on from what a kill leaves."""
        if self.earlier is None:
            return
        self.write_record({key: self.earlier[key] for key in self.earlier.keys() & {"outputs"}})
        for name in _owned_entries(self.kind, self.earlier):
            entry = self.path / name
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry)
            else:
                entry.unlink(missing_ok=True)


def _owned_entries(kind: FolderKind, record: Record | None) -> set[str]:
    """A record that lists its `outputs` owns those alone: the user may since have made a mesh/ beside them."""
    return set() if record is None else set(kind.entries).intersection(record.get("outputs", kind.entries))


def _foreign_files(folder: Path, kind: FolderKind, wanted: Collection[str], earlier: Record | None) -> Iterator[Path]:
    in_the_way = set(wanted) - _owned_entries(kind, earlier) | (set() if earlier else {kind.record})
    for name in sorted(in_the_way):
        if (folder / name).is_file() or any((folder / name).glob("*")):
            yield folder / name
    if kind.holds_frames and earlier is None:
        files = itertools.chain(folder.glob("[!.]*"), folder.glob("[!.]*/[!.]*"))
        yield from (path for path in files if path.suffix.lower() in SUFFIXES)


@contextlib.contextmanager
def claimed(path: Path, kind: FolderKind, wanted: Collection[str] | None = None) -> Iterator[OutputFolder]:
    """Locks the folder. `wanted` are the entries that this run will write, if not all of its kind's."""
    with locked(path):
        earlier = kind.stored_record(path)
        if foreign := next(_foreign_files(path, kind, wanted or kind.entries, earlier), None):
            raise InputError(f"{foreign}: is not from `sphere-normals {kind.command}`; choose another --out")
        for name in _owned_entries(kind, earlier):
            for partial in (path / name).rglob(f".*{PARTIAL}"):  # Of a run that was killed.
                partial.unlink()
        yield OutputFolder(path, kind, earlier)
