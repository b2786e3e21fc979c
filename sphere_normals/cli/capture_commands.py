"""The subcommands for users' own captures. Each imports what it needs when it runs, so that `--help` is instant."""

import os
import statistics
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from sphere_normals.captures.options import ReadOptions
from sphere_normals.cli.runtime import start_jax
from sphere_normals.errors import InputError, needing, require_range
from sphere_normals.jobs.config import FuseOptions, ReconstructOptions
from sphere_normals.outputs.config import WriteOptions

if TYPE_CHECKING:
    from sphere_normals.captures.capture import Capture
    from sphere_normals.inference.color_predictor import ColorPredictor
    from sphere_normals.inference.predictor import Predictor
    from sphere_normals.jobs.view.scene import Subject

_SHOWN = 20


def report_faults(faults: Iterable[str]) -> int:
    """Prints them, and returns the exit status."""
    lines = list(dict.fromkeys(faults))
    for line in lines[:_SHOWN] + ([f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []):
        print(f"error: {line}", file=sys.stderr)
    return int(bool(lines))


def _require_free(path: Path, overwrite: bool) -> None:
    """Before the work, so that none is lost to a file that cannot be written."""
    if path.is_dir():
        raise InputError(f"{path}: a folder, not a file")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: exists; choose another name, or pass --overwrite to replace it")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot be written, since {folder} is no folder that you may write to")


@dataclass(frozen=True, kw_only=True)
class _Predicting:
    weights: str | None = None
    """fast, which is the default; sharp; or a run or a file that training wrote. Sharp and the colour-only networks
    also take pictures without depth."""
    backbone: Path | None = None
    """For sharp: a folder with DINOv2-small's model.safetensors, instead of the download."""

    def predictor(self) -> Predictor | ColorPredictor:
        start_jax()
        from sphere_normals.inference.loading import load_predictor

        return load_predictor(self.weights, self.backbone)


@dataclass(frozen=True, kw_only=True)
class _Reading:
    inputs: Annotated[Positional[tuple[Path, ...]], arg(metavar="CAPTURE | [COLOR] DEPTH")]
    """A capture's folder or file, as a camera, an app or a data set saves it; or images."""
    read: Annotated[ReadOptions, arg(name="")] = ReadOptions()

    def capture(self, needs_depth: bool = True) -> Capture:
        start_jax()
        from sphere_normals.captures.opening import open_capture

        return open_capture(*self.inputs, options=self.read, needs_depth=needs_depth)


@dataclass(frozen=True, kw_only=True)
class Predict(_Predicting, _Reading):
    """Normals, completed depth and expected error for a capture, an RGB-D pair or a depth map."""

    out: Path
    """A folder of its own. The same command goes on with a run that was stopped."""
    write: Annotated[WriteOptions, arg(name="")] = WriteOptions()

    def run(self) -> int:
        network = self.predictor()
        from sphere_normals.jobs.predict import predict_capture, wants_depth

        report = predict_capture(network, self.capture(wants_depth(network, self.inputs)), self.out, self.write)
        if written := list(report.frames.values()):
            for note in dict.fromkeys(note for frame in written for note in frame["assumed"]):
                print(f"assumed: {note}")
            for note in report.notes:
                print(f"note: {note}")
            depths = [frame["median_depth"] for frame in written if frame.get("median_depth")]
            median = f"; median depth {statistics.median(depths):.2f} m" if depths else ""
            print(f"wrote {len(written)} frame{'s' * (len(written) > 1)} to {self.out}{median}")
        return report_faults(report.faults)


@dataclass(frozen=True)
class Demo:
    """Predicts for a rendered room that comes with the package."""

    out: Path = Path("out/demo")
    """The folder to write to."""
    overwrite: bool = False
    """Remove what an earlier run wrote there."""

    def run(self) -> int:
        status = Predict(
            inputs=(Path(__file__).with_name("demo"),),
            out=self.out,
            read=ReadOptions(units_per_metre=1000),
            write=WriteOptions(overwrite=self.overwrite),
        ).run()
        print(f"open {self.out / 'preview' / 'room.png'}")
        return status


@dataclass(frozen=True, kw_only=True)
class Inspect(_Reading):
    """Says what a capture holds, and what would be assumed, without running the network."""

    def run(self) -> int:
        capture = self.capture()
        from sphere_normals.jobs.inspect import inspect_capture

        facts, faults = inspect_capture(capture)
        for heading, fact in facts:
            print(f"{heading + ':':12}{fact}")
        return report_faults(faults)


@dataclass(frozen=True, kw_only=True)
class View(_Predicting, _Reading):
    """Serves a page, to this machine alone: a capture's raw and completed surfaces, or a .ply or .glb mesh."""

    inputs: Annotated[Positional[tuple[Path, ...]], arg(metavar="CAPTURE | [COLOR] DEPTH | MESH")]
    """A capture's folder or file; or images; or a .ply or .glb file."""
    port: int = 8080
    """If it is taken, the next free one."""

    def subject(self) -> Subject:
        if len(self.inputs) == 1 and self.inputs[0].suffix.lower() in (".ply", ".glb"):
            from sphere_normals.jobs.view.meshes import mesh_subject

            return mesh_subject(self.inputs[0])
        capture = self.capture()
        from sphere_normals.jobs.view.frames import capture_subject

        return capture_subject(self.predictor(), capture, title=self.inputs[0].resolve().name)

    def run(self) -> int:
        require_range("--port", self.port, 1, 65535)
        start_jax()
        subject = self.subject()
        from sphere_normals.jobs.view.server import Viewer

        with Viewer(subject, self.port) as viewer:
            print(f"open {viewer.url}; Ctrl-C stops it", flush=True)
            viewer.serve_forever()
        return 0


@dataclass(frozen=True, kw_only=True)
class Reconstruct(_Predicting, _Reading):
    """Fuses a capture of a still scene into one coloured mesh. Without poses it tracks the camera."""

    out: Path
    """A file whose name ends in .ply or .glb."""
    trajectory: Path | None = None
    """A text file for the camera's poses, in TUM's format."""
    options: Annotated[ReconstructOptions, arg(name="")] = ReconstructOptions()
    overwrite: bool = False
    """Replace these files if they exist."""

    def run(self) -> int:
        from sphere_normals.outputs.scenes import require_mesh_name

        require_mesh_name(self.out)
        if self.trajectory and self.trajectory.resolve() == self.out.resolve():
            raise InputError(f"{self.out}: the mesh and the trajectory need a file each")
        for path in filter(None, (self.out, self.trajectory)):
            _require_free(path, self.overwrite)
        capture = self.capture()
        from sphere_normals.jobs.reconstruct import reconstruct

        scene = reconstruct(self.predictor(), capture, self.options)
        scene.write(self.out, self.trajectory)
        for assumption in scene.assumed:
            print(f"assumed: {assumption}")
        for note in scene.notes:
            print(f"note: {note}")
        frames = f"{len(scene.poses)} of {len(capture)} frames"
        print(f"wrote {self.out}: {len(scene.mesh.triangles):,} triangles from {frames}; voxels of {scene.voxel:g} m")
        return report_faults(scene.faults)


@dataclass(frozen=True, kw_only=True)
class Fuse(_Reading):
    """Turns a posed capture of a still scene into a labelled frame folder, by multi-view fusion."""

    out: Path
    """A new folder."""
    fusion: Annotated[FuseOptions, arg(name="")] = FuseOptions()

    def run(self) -> int:
        capture = self.capture()
        with needing("fuse"):
            from sphere_normals.jobs.fuse import fuse_capture
        for note in capture[0].assumed:
            print(f"assumed: {note}")
        fused = fuse_capture(capture, self.out, self.fusion)
        print(
            f"wrote {fused.frames} frames to {self.out}; {fused.labelled_share:.0%} of the pixels have a target,",
            end=" ",
        )
        print(f"and there the two halves of the capture differ by {fused.halves_differ_deg:.1f} degrees")
        return report_faults(fused.faults)


@dataclass(frozen=True, kw_only=True)
class Export(_Predicting):
    """Writes the whole prediction as ONNX or StableHLO, for frames of one size."""

    out: Path
    """A file whose name ends in .onnx or .stablehlo."""
    size: Annotated[tuple[int, int], arg(metavar="WIDTH HEIGHT")] = (640, 480)
    """Of the colour image and the results."""
    depth_size: Annotated[tuple[int, int] | None, arg(metavar="WIDTH HEIGHT")] = None
    """Of the depth map, if that differs."""
    color: bool = True
    """Whether the model takes a colour image."""
    overwrite: bool = False
    """Replace the file if it exists."""

    def run(self) -> int:
        _require_free(self.out, self.overwrite)
        network = self.predictor()
        from sphere_normals.exporting import export

        export(network, self.out, self.size, self.depth_size, self.color)
        print(f"wrote {self.out}")
        return 0
