"""Predicting for a capture on disk."""

import contextlib
import os
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.reading import no_camera
from sphere_normals.errors import InputError, counted
from sphere_normals.frames.frame import Frame
from sphere_normals.inference.predictor import FRAMES_IN_FLIGHT
from sphere_normals.inference.protocol import AnyPredictor, weights_digest
from sphere_normals.io.digests import digest_of
from sphere_normals.io.files import write_together
from sphere_normals.io.images import read_depth
from sphere_normals.jobs.plan import FramePlan, chosen_products, plan_frames
from sphere_normals.jobs.workers import CORES, each
from sphere_normals.outputs.config import WriteOptions
from sphere_normals.outputs.folders import OutputFolder, Record, claimed, refuse_inputs_inside
from sphere_normals.outputs.meta import describe_convention, describe_frame, describe_weights, posed_view
from sphere_normals.outputs.products import Predicted, Product
from sphere_normals.outputs.results import RESULTS, ResultsWriter


class Report(NamedTuple):
    frames: dict[str, Record]  # What `meta.json` says of those that were written.
    faults: list[str]  # One line for each that was not.
    notes: list[str]


def _description(predictor: AnyPredictor, products: dict[str, Product], options: WriteOptions) -> Record:
    """`meta.json` without its frames. Options for reading count through what they do to each frame's digest."""
    settings = asdict(options) | {"also": sorted(set(options.also)), "weights": weights_digest(predictor)}
    del settings["overwrite"]
    return {
        "convention": describe_convention(options.convention),
        "outputs": {name: product.meaning for name, product in products.items()},
        "weights": describe_weights(predictor.weights),
        "settings": settings,
    }


def _digest(frame: Frame, plan: FramePlan) -> str:
    """Of the content, so that a capture may move or be copied between two parts of a run."""
    camera = frame.camera.matrix, frame.camera.coefficients()
    return digest_of((frame.color, frame.sensed_depth, camera, frame.world_from_camera, list(plan.files)))


@dataclass(frozen=True)
class _Run:
    predictor: AnyPredictor
    capture: Capture
    options: WriteOptions
    plans: list[FramePlan]
    folder: OutputFolder
    writer: ResultsWriter
    network: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(FRAMES_IN_FLIGHT))

    def require_same_frames(self) -> None:
        """Every frame that the folder holds must be one of this capture's, as it is read now."""
        indices = {shot.stem: index for index, shot in enumerate(self.capture.shots)}
        if strangers := [stem for stem in self.writer.held if stem not in indices]:
            self.folder.refuse(f"results for other frames, such as {strangers[0]}")

        def is_same(stem: str) -> bool:
            return _digest(self.capture[indices[stem]], self.plans[indices[stem]]) == self.writer.held[stem]["digest"]

        for stem, same in zip(self.writer.held, each(is_same, self.writer.held, "comparing"), strict=True):
            if not same:
                self.folder.refuse(f"results for a frame {stem} with other images, another camera or another pose")

    def is_written(self, index: int) -> bool:
        if (record := self.writer.held.get(self.capture.shots[index].stem)) is None:
            return False
        names = self.plans[index].files.keys() - set(record.get("left_out", ()))
        return all((self.folder.path / name).exists() for name in names)

    def predict_frame(self, index: int) -> Record | InputError:
        shot = self.capture.shots[index]
        plan = self.plans[index]
        try:
            frame = self.capture[index]
            if self.predictor.task == "rgbd" and not frame.is_calibrated:
                raise no_camera(shot.color)
            with self.network:
                maps = self.predictor.maps(frame.color, frame.sensed_depth, frame.camera)
        except InputError as fault:
            return fault
        predicted = Predicted(frame, maps, self.options)
        contents = {name: make(predicted) for name, make in plan.files.items()}
        record = describe_frame(shot, frame, maps, self.predictor.weights) | {"digest": _digest(frame, plan)}
        if empty := [name for name, content in contents.items() if content is None]:
            record["left_out"] = empty
        self.writer.add(shot.stem, record, {name: content for name, content in contents.items() if content is not None})
        return record

    def predict_frames(self, kept: set[int]) -> tuple[dict[str, Record], list[str]]:
        """The records of the frames that are now written, and a line for each of the others."""
        stems = [shot.stem for shot in self.capture.shots]
        frames = {}
        faults = []

        def outcome_of(index: int) -> Record | InputError:
            return self.writer.held[stems[index]] if index in kept else self.predict_frame(index)

        try:
            with contextlib.closing(each(outcome_of, range(len(stems)), "predicting", CORES + 1)) as outcomes:
                for stem, outcome in zip(stems, outcomes, strict=True):
                    if isinstance(outcome, InputError):
                        faults.append(str(outcome))
                    else:
                        frames[stem] = outcome
        finally:
            if frames:
                self.writer.list_frames(frames)
        return frames, faults

    def write_scenes(self, products: dict[str, Product], frames: dict[str, Record]) -> list[str]:
        """The priors' files of all frames. Returns a line for each tool that these frames do not suit."""
        scenes = {name: product.scene for name, product in products.items() if product.scene}
        views = [
            posed_view(frames[shot.stem], plan.number, plan.flat)
            for shot, plan in zip(self.capture.shots, self.plans, strict=True)
            if scenes and shot.stem in frames and shot.world_from_camera is not None
        ]
        faults = []
        for name, scene in scenes.items() if views else ():
            place = self.folder.path / name
            try:
                write_together({place / file: content for file, content in scene(place, views).items()})
            except InputError as fault:
                faults.append(str(fault))
        return faults


def _notes(capture: Capture, products: dict[str, Product], kept: int) -> list[str]:
    notes = list(capture.notes)
    if capture.is_posed and (names := [name for name, product in products.items() if product.in_world]):
        unposed = sum(shot.world_from_camera is None for shot in capture.shots)
        notes += left_out(unposed, f"without a pose from {', '.join(names)}")
    if kept:
        notes.append(f"kept {counted(kept, 'frame')} that this run had written before")
    return notes


def wants_depth(predictor: AnyPredictor, inputs: Sequence[Path]) -> bool:
    """`open_capture`'s `needs_depth`. For a network that takes either, a lone image is what its pixels say."""
    if predictor.needs_depth or predictor.task != "rgbd" or len(inputs) != 1:
        return predictor.needs_depth
    try:
        read_depth(inputs[0])
    except InputError:
        return False
    return True


def predict_capture(
    predictor: AnyPredictor, capture: Capture, out: str | os.PathLike[str], options: WriteOptions = WriteOptions()
) -> Report:
    """Writes each frame's files, and `meta.json`. A bad frame does not stop the others, and a stopped run goes on.

    Raises:
        InputError: If `out` is in use, or holds inputs, other people's images, or without `overwrite` another run.
    """
    products = chosen_products(predictor.task, options, capture)
    refuse_inputs_inside(Path(out), (path for shot in capture.shots for path in shot.files))
    with claimed(Path(out), RESULTS, products) as folder:
        writer = ResultsWriter(folder, _description(predictor, products, options), options.overwrite)
        run = _Run(predictor, capture, options, plan_frames(capture, products), folder, writer)
        if writer.held:
            run.require_same_frames()
        kept = set(filter(run.is_written, range(len(capture))))
        frames, faults = run.predict_frames(kept)
        if frames:
            faults += run.write_scenes(products, frames)
            writer.finish()
    return Report(frames, [*capture.faults, *faults], _notes(capture, products, len(kept)))
