"""What all builders share: reading on threads, checking targets, and a data set that appears whole or not at all."""

import abc
import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from etils import epath

from data_prep.shards import write_split
from sphere_normals.data import records
from sphere_normals.data.labelled import LabelledFrame, on_grid
from sphere_normals.data.sources import METADATA
from sphere_normals.data.targets import CHECKED_FRAMES, check_targets, with_fitted_normals
from sphere_normals.errors import InputError, require_range
from sphere_normals.frames.example import Example
from sphere_normals.io import remote
from sphere_normals.jobs.workers import each

type Job = Callable[[], LabelledFrame]  # Reads one frame.


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    out: Path
    """A new folder for the data set. May be gs://."""
    max_width: int | None = None
    """Shrink wider frames to this. By default every image keeps its size."""

    def __post_init__(self) -> None:
        require_range("--max-width", self.max_width or 16, 16, 8192)


class FrameBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A subclass says which frames there are. A frame without target normals gets those of a plane fit."""

    VERSION = tfds.core.Version(f"{records.FORMAT_VERSION}.0.0")
    Options: ClassVar[Any]

    def __init__(self, options: Any, data_dir: str | os.PathLike[str]) -> None:
        self.options = options
        self.skipped: list[str] = []
        self.notes: list[str] = []
        super().__init__(data_dir=data_dir, file_format="array_record")

    @abc.abstractmethod
    def jobs(self) -> Mapping[str, Iterable[Job]]:
        """The frames of each split."""

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.Options.__doc__,
            features=records.features(),
            disable_shuffling=True,
            metadata=tfds.core.MetadataDict(format_version=records.FORMAT_VERSION, splits={}),
        )

    def _split_generators(self, dl_manager: object) -> dict[str, Iterator]:
        self.info.metadata.update(skipped=self.skipped, notes=self.notes)
        splits = {name: self._generate_examples(name, jobs) for name, jobs in self.jobs().items()}
        if not splits:
            raise InputError(f"no frame to convert{': ' + self.skipped[0] if self.skipped else ''}")
        return splits

    def _download_and_prepare(self, dl_manager: object, download_config: object) -> None:
        splits = self._split_generators(dl_manager)
        self.info.set_splits(tfds.core.SplitDict([write_split(self, *split) for split in splits.items()]))

    def _prepare(self, job: Job) -> tuple[LabelledFrame, dict[str, Any]] | InputError:
        try:
            frame = job()
        except InputError as fault:
            return fault
        camera = frame.example.camera
        limit = self.options.max_width
        if limit and camera.width > limit:
            frame = frame._replace(example=on_grid(frame.example, limit, round(limit * camera.height / camera.width)))
        frame = frame if frame.target_source else with_fitted_normals(frame)
        return frame, records.encode(frame)

    def _generate_examples(self, split: str, jobs: Iterable[Job]) -> Iterator[tuple[str, dict[str, Any]]]:
        def readable() -> Iterator[tuple[LabelledFrame, dict[str, Any]]]:
            for outcome in each(self._prepare, jobs, split):
                if isinstance(outcome, InputError):
                    self.skipped.append(str(outcome))
                else:
                    yield outcome

        stream = readable()  # The first few frames are checked together, before any is written.
        first_records = []

        def first_examples() -> Iterator[Example]:
            for frame, record in itertools.islice(stream, CHECKED_FRAMES):
                first_records.append(record)
                yield frame.example

        check_targets(f"split {split}", first_examples(), getattr(self.options, "convention", "opencv"))
        digest = hashlib.sha256()
        sources = Counter[str]()
        for record in itertools.chain(first_records, (record for _, record in stream)):
            for name in records.IMAGES:
                digest.update(record[name])
            sources[record["target_source"]] += 1
            yield record["id"], record
        if not sources:
            raise InputError(f"no frame for the split {split}{': ' + self.skipped[-1] if self.skipped else ''}")
        self.info.metadata["splits"][split] = {"targets": dict(sources), "digest": digest.hexdigest()[:16]}


def build(builder_class: type[FrameBuilder], options: BuildOptions) -> dict[str, Any]:
    """Writes a folder that `tfds.builder_from_directory` opens, and returns its metadata."""
    target = remote.address(options.out)
    local = remote.local_copy(options.out)
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target}: exists; choose another --out")
    local.parent.mkdir(parents=True, exist_ok=True)
    tfds.disable_progress_bar()
    with tempfile.TemporaryDirectory(prefix=f".{local.name}.partial-", dir=local.parent) as scratch:
        builder = builder_class(options, scratch)
        with contextlib.redirect_stdout(None):  # TFDS would tell of downloads, and of the scratch folder.
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        if remote.is_remote(options.out):
            remote.copy_tree(epath.Path(builder.data_dir), target, last=[METADATA])
        else:
            if local.exists():
                local.rmdir()
            shutil.move(builder.data_dir, local)
        return dict(builder.info.metadata)
