"""Labelled frames by number, from a split of a data set or from a frame folder."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sphere_normals.captures.opening import open_capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.data import records
from sphere_normals.data.labelled import LabelledFrame, read_labelled
from sphere_normals.errors import InputError, needing
from sphere_normals.frames.example import Example
from sphere_normals.io.files import reading
from sphere_normals.io.remote import fetch

INFO = "dataset_info.json"
METADATA = "metadata.json"


@dataclass(frozen=True)
class LabelledFrames:
    kind: str  # The builder's name, or "folder".
    description: str
    fingerprint: str  # Of the content, not of where it lies.
    count: int
    read: Callable[[int], LabelledFrame]
    splits: Sequence[str] = ()  # All that the data set has.
    faults: Sequence[str] = ()  # Files that make no frame.

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> LabelledFrame:
        return self.read(index)

    def __iter__(self) -> Iterator[LabelledFrame]:
        return map(self.read, range(self.count))

    def sample(self, count: int) -> Iterator[Example]:
        """At most so many, spread evenly. Those that cannot be read are passed over."""
        for index in range(0, self.count, 1 + self.count // count):
            with contextlib.suppress(InputError):
                yield self.read(index).example


def _folder(path: Path, options: ReadOptions) -> LabelledFrames:
    capture = open_capture(path, options=options, needs_depth=False)
    shots = [shot for shot in capture.shots if shot.targets] or capture.shots
    sizes = [(shot.stem, [file.stat().st_size for file in shot.files if file.exists()]) for shot in shots]
    return LabelledFrames(
        "folder",
        f"{len(shots)} frames of the folder {path.resolve().name}",
        hashlib.sha256(json.dumps(sizes).encode()).hexdigest()[:16],
        len(shots),
        lambda index: read_labelled(shots[index], options),
        faults=capture.faults,
    )


def _data_set(path: Path, split: str | None, usual: Sequence[str]) -> LabelledFrames:
    with needing("train"):
        import tensorflow_datasets as tfds

    with reading(path / METADATA, "a data set from data_prep", KeyError, TypeError):
        metadata = json.loads((path / METADATA).read_bytes())
        if metadata["format_version"] != records.FORMAT_VERSION:
            raise InputError(f"{path}: a data set of format {metadata['format_version']} needs a newer sphere-normals")
        splits = list(metadata["splits"])
    split = split or (splits[0] if len(splits) == 1 else next((name for name in usual if name in splits), None))
    if split not in splits:
        raise InputError(f"{path}: has the splits {', '.join(splits)}; name one with --split")
    with reading(path / INFO, "a data set", RuntimeError):
        builder = tfds.builder_from_directory(path)
        source = builder.as_data_source(split, decoders=dict.fromkeys(records.IMAGES, tfds.decode.SkipDecoding()))

    def read(index: int) -> LabelledFrame:
        with reading(path / INFO, f"a data set, at record {index} of {split}", RuntimeError):
            return records.decode(source[int(index)])

    description = f"{len(source)} frames of the {builder.name} data set {path.resolve().name}, split {split}"
    return LabelledFrames(builder.name, description, metadata["splits"][split]["digest"], len(source), read, splits)


def open_frames(
    path: Path, split: str | None = None, usual: Sequence[str] = ("train",), options: ReadOptions = ReadOptions()
) -> LabelledFrames:
    """Unless a split is named, it is the only one, or else the first of `usual` that the data set has."""
    path = fetch(path, mark=METADATA)
    if (path / INFO).is_file():
        if options != ReadOptions():
            raise InputError(f"{path}: a data set says all about its frames; options for reading are for folders")
        return _data_set(path, split, usual)
    if split:
        raise InputError(f"{path}: a folder has no splits")
    return _folder(path, options)
