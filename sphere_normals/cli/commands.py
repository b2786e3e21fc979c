"""The subcommands. Each imports what it needs when it runs, so that `--help` is instant."""

import math
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import OmitArgPrefixes, Positional, arg

from sphere_normals.cli.runtime import start_jax
from sphere_normals.errors import InputError, require_range
from sphere_normals.synthetic.config import RenderConfig, SensorKind
from sphere_normals.training.config import TrainConfig


@dataclass(frozen=True)
class Predict:
    """Normals, completed depth and expected error for an RGB-D pair, a depth map, or a frame folder."""

    inputs: Annotated[Positional[tuple[Path, ...]], arg(metavar="[COLOR] DEPTH | FOLDER")]
    """A frame folder holds color/STEM.jpg, depth/STEM.png and intrinsics.txt."""
    out: Path
    """The folder to write to."""
    intrinsics: Path | None = None
    """Text or .npy: a 3x3 or 4x4 matrix, or fx fy cx cy."""
    units_per_metre: float | None = None
    """The depth files' unit. By default integers are millimetres and floats metres."""
    weights: Path | None = None
    """A file that training wrote, instead of the bundled weights."""
    also: tuple[Literal["float_depth", "confidence", "measured"], ...] = ()
    """Further outputs."""
    preview: bool = True
    """Write a picture of each frame."""

    def run(self) -> int:
        if not 1 <= len(self.inputs) <= 2:
            raise InputError(f"expected COLOR DEPTH, DEPTH or FOLDER, but got {len(self.inputs)} paths")
        if self.units_per_metre is not None and not 0 < self.units_per_metre < math.inf:
            raise InputError(f"--units-per-metre must be a positive number, not {self.units_per_metre}")
        for path in filter(None, (*self.inputs, self.intrinsics)):
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
        start_jax()
        from sphere_normals.io.frames import FrameFiles, list_frames
        from sphere_normals.jobs.predict import DEFAULT_OUTPUTS, predict_files
        from sphere_normals.predictor import Predictor

        *color, source = self.inputs
        if source.is_dir() and not color:
            frames, faults = list_frames(source, self.intrinsics)
        else:
            frames, faults = [FrameFiles(color[0] if color else None, source, self.intrinsics)], []
        outputs = [name for name in (*DEFAULT_OUTPUTS, *self.also) if self.preview or name != "preview"]
        report = predict_files(Predictor.load(self.weights), frames, self.out, self.units_per_metre, outputs)

        if written := list(report.frames.values()):
            for note in dict.fromkeys(note for frame in written for note in frame["assumed"]):
                print(f"assumed: {note}")
            median = statistics.median(frame["median_depth"] for frame in written)
            print(f"wrote {len(written)} frame{'s' * (len(written) > 1)} to {self.out}; median depth {median:.2f} m")
        for fault in dict.fromkeys(faults + report.faults):
            print(f"error: {fault}", file=sys.stderr)
        return 1 if faults or report.faults else 0


@dataclass(frozen=True)
class Demo:
    """Predicts for a rendered room that comes with the package."""

    out: Path = Path("out/demo")
    """The folder to write to."""

    def run(self) -> int:
        status = Predict((Path(__file__).with_name("demo"),), self.out, units_per_metre=1000).run()
        print(f"open {self.out / 'preview' / 'room.png'}")
        return status


@dataclass(frozen=True)
class Render:
    """Renders random rooms as a labelled frame folder. The same seed gives the same rooms."""

    count: int
    """How many frames; each shows another room."""
    out: Path
    """The folder to write to. An interrupted run goes on where it stopped."""
    config: OmitArgPrefixes[RenderConfig]
    seed: int = 1
    """The bundled weights learned from the rooms of seed 0."""
    sensor: SensorKind | None = None
    """The depth camera. By default each frame draws one."""

    def run(self) -> int:
        require_range("count", self.count, 1, 1_000_000)
        require_range("seed", self.seed, 0, 2**31 - 1)
        start_jax()
        from sphere_normals.jobs.render import render_folder

        render_folder(self.out, self.count, self.config, self.seed, self.sensor)
        print(f"wrote {self.count} frame{'s' * (self.count > 1)} to {self.out}")
        return 0


@dataclass(frozen=True)
class Train:
    """Trains the network on rendered rooms, on every device."""

    run_dir: Path
    """Holds checkpoints, the log and weights.safetensors. A run that is already there is resumed."""
    config: Annotated[TrainConfig, arg(name="")]
    cache_dir: Path | None = None
    """Where a CPU keeps its rendered rooms, 1.3 MB each. By default in the run folder."""

    def run(self) -> int:
        start_jax(training_batch=self.config.batch_size)
        from sphere_normals.training.loop import train

        print(f"wrote {train(self.config, self.run_dir, self.cache_dir)}")
        return 0
