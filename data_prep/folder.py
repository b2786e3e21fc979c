"""Any capture that `predict` reads, with the targets of a labelled frame folder."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tyro.conf import OmitArgPrefixes, Positional

from data_prep.builder import BuildOptions, FrameBuilder, Job
from sphere_normals.captures.opening import open_capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.data.labelled import LabelledFrame, read_labelled
from sphere_normals.errors import InputError, require_range
from sphere_normals.io.conventions import from_convention


@dataclass(frozen=True)
class FolderOptions(BuildOptions):
    """A frame folder, any other capture, or a tree of them."""

    source: Positional[Path]
    read: OmitArgPrefixes[ReadOptions] = ReadOptions()
    convention: str = "opencv"
    """Of the files in target_normals."""
    validation: int = 0
    """How many of the last frames make a split named validation."""


class Folder(FrameBuilder):
    Options = FolderOptions

    def _read(self, shot: Shot, labelled: bool) -> LabelledFrame:
        if labelled and "target_normals" not in shot.targets:
            raise InputError(f"{shot.stem}: has no file in target_normals, unlike other frames")
        frame = read_labelled(shot, self.options.read)
        normals = from_convention(np.asarray(frame.example.target_normals), self.options.convention)
        return frame._replace(example=frame.example._replace(target_normals=normals))

    def jobs(self) -> dict[str, list[Job]]:
        capture = open_capture(self.options.source, options=self.options.read, needs_depth=False)
        self.skipped += capture.faults
        self.notes += capture.notes
        with contextlib.suppress(InputError):  # It is reported as skipped in its turn.
            self.notes += [f"assumed: {note}" for note in capture[0].assumed]
        require_range("--validation", self.options.validation, 0, len(capture) - 1)
        labelled = any("target_normals" in shot.targets for shot in capture.shots)
        jobs: list[Job] = [functools.partial(self._read, shot, labelled) for shot in capture.shots]
        cut = len(jobs) - self.options.validation
        return {name: some for name, some in {"train": jobs[:cut], "validation": jobs[cut:]}.items() if some}
