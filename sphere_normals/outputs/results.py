"""The results folder: `predict`'s one writer of it, and the one reader, which also opens other tools' predictions."""

import io
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.frames.prediction import Maps
from sphere_normals.io.conventions import axes_of, from_convention
from sphere_normals.io.digests import digest_of
from sphere_normals.io.files import write_whole
from sphere_normals.io.images import encode_image, read_depth, read_labels, read_normals
from sphere_normals.io.units import depth_as_metres
from sphere_normals.outputs.folders import FolderKind, OutputFolder, Record
from sphere_normals.outputs.journal import Journal
from sphere_normals.outputs.products import PRODUCTS, Content

RESULTS = FolderKind("predict", {name for table in PRODUCTS.values() for name in table})


def _encoded(content: Content, suffix: str) -> bytes:
    if isinstance(content, bytes):
        return content
    if suffix == ".png":
        return encode_image(content)
    np.save(buffer := io.BytesIO(), content)  # Writing a file itself, NumPy would not tell that the disk is full.
    return buffer.getvalue()


class ResultsWriter:
    """Adds frames from any thread. Until the first one comes, the folder stays as it was."""

    def __init__(self, folder: OutputFolder, description: Record, overwrite: bool) -> None:
        """`description` is `meta.json` without the frames. Unless overwriting, its settings must be the folder's."""
        self._folder = folder
        self._description = description
        self._journal = Journal(folder.path / ".unfinished.jsonl")
        self._beginning = threading.Lock()
        self._begun = False
        self._listed: dict[str, Record] = {}
        self.held: dict[str, Record] = {}  # The frames that an earlier part of this run wrote, or began to.
        if folder.earlier and not overwrite:
            folder.require_settings(description["settings"])
            self._listed = folder.earlier.get("frames", {})
            self.held = self._listed | self._journal.read()

    def _begin(self) -> None:
        with self._beginning:
            if not self._begun and not self.held:
                self._folder.clear()
                self._journal.remove()
                self._folder.write_record(self._description)
            self._begun = True

    def add(self, stem: str, record: Record, files: Mapping[str, Content]) -> None:
        """The journal hears of a frame before its files are written, so that no file is ever unaccounted for."""
        self._begin()
        self._journal.add(stem, record)
        for name, content in files.items():
            path = self._folder.path / name
            write_whole(path, _encoded(content, path.suffix))

    def list_frames(self, frames: Mapping[str, Record]) -> None:
        """Puts finished frames in `meta.json`, beside those that it lists already."""
        self._folder.write_record(self._description | {"frames": self._listed | dict(frames)})

    def finish(self) -> None:
        self._journal.remove()


def _read_chance(path: Path) -> np.ndarray:
    stored = read_depth(path) if path.suffix == ".npy" else read_labels(path)
    return stored.astype(np.float32) / (np.iinfo(stored.dtype).max if stored.dtype.kind == "u" else 1)


_READERS: dict[str, tuple[str, Callable[[Path], np.ndarray]]] = {  # Each map's subfolder, and its reader.
    "normals": ("normals", read_normals),
    "segmentation": ("labels", read_labels),
    "boundaries": ("boundaries", _read_chance),
    "depth": ("depth", lambda path: depth_as_metres(read_depth(path))),
    "expected_error_deg": ("expected_error", read_depth),
    "expected_depth_error": ("expected_depth_error", lambda path: read_depth(path).astype(np.float32)),
}
_TASKS = ("normals", "segmentation", "boundaries")
_ENDINGS = [f"{mark}{suffix}" for mark in ("", "_normal") for suffix in (".npy", ".png", ".exr")]


def stated_convention(folder: Path) -> str | None:
    """`predict`'s own results say which axes their normals have."""
    record = RESULTS.stored_record(folder)
    if record is not None and "convention" not in record:
        raise InputError(f"{folder}: was stopped while being replaced; run `predict` again with --overwrite")
    return None if record is None else record["convention"].partition(":")[0]


class SavedResults:
    """A results folder, or another tool's predictions in its layout. Normals may also lie in the folder itself."""

    def __init__(self, folder: Path, convention: str | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        stated = stated_convention(folder)
        if stated and convention and not np.array_equal(axes_of(stated), axes_of(convention)):
            raise InputError(f"{folder}: its meta.json says that the normals are {stated}, not {convention}")
        self.convention = stated or convention or "opencv"
        axes_of(self.convention)  # Refuses a misspelt one.
        self._places = {key: folder / name for key, (name, _) in _READERS.items() if (folder / name).is_dir()}
        self.task = next((task for task in _TASKS if task in self._places), "normals")
        self._places.setdefault(self.task, folder)

    def stamp(self) -> str:
        """Changes when a file does."""
        files = sorted(path for place in self._places.values() for path in place.rglob("[!.]*"))
        stamps = [(path.name, path.stat().st_mtime_ns) for path in files if path.name.endswith(tuple(_ENDINGS))]
        return digest_of(repr((self.convention, stamps)))

    def maps(self, stem: str) -> Maps:
        """In our axes, and each at its stored size."""
        maps = {}
        for key, place in self._places.items():
            files = [place / f"{stem}{ending}" for ending in _ENDINGS]
            _, read = _READERS[key]
            maps[key] = read(next(filter(Path.exists, files), files[0]))
        if "normals" in maps:
            maps["normals"] = from_convention(maps["normals"], self.convention)
        return maps
