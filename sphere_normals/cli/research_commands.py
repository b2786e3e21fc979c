"""The subcommands for researchers. Each imports what it needs when it runs, so that `--help` is instant."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import AvoidSubcommands, OmitArgPrefixes, arg

from sphere_normals.cli.capture_commands import report_faults
from sphere_normals.cli.runtime import Hosts, start_jax
from sphere_normals.errors import counted, needing, require_range
from sphere_normals.evaluation.config import EvaluateConfig
from sphere_normals.synthetic.config import RenderConfig, SensorKind
from sphere_normals.training.config import TrainConfig

_HEADLINES = {
    "normals": "mean {mean:.2f}, median {median:.2f}, RMSE {rmse:.2f} degrees",
    "depth": "mean {mean:.4f}, median {median:.4f}, RMSE {rmse:.4f} m",
    "segmentation": "mean IoU {mean_iou:.1f}%, accuracy {accuracy:.1f}%",
    "boundaries": "ODS {ods:.3f}, OIS {ois:.3f}, AP {ap:.3f}",
}
_EXPECTATIONS = {"normals": "; expected mean {:.2f}", "depth": "; expected mean {:.4f}"}


def _headline(section: str, scores: dict[str, Any]) -> str:
    expected = scores.get("mean_expected_error")
    headline = _HEADLINES[section].format_map(scores)
    return headline if expected is None else headline + _EXPECTATIONS[section].format(expected)


@dataclass(frozen=True)
class Render:
    """Renders random rooms as a labelled frame folder. The same seed gives the same rooms."""

    count: int
    """How many frames; each shows another room."""
    out: Path
    """The folder to write to. An interrupted run goes on where it stopped."""
    config: OmitArgPrefixes[RenderConfig]
    seed: int = 1
    """The bundled weights learned from the rooms of seeds 0, 2, 5, 6, 8 and 9."""
    sensor: SensorKind | None = None
    """The depth camera. By default each frame draws one."""
    overwrite: bool = False
    """Remove the rooms that the folder holds, and start afresh."""

    def run(self) -> int:
        require_range("count", self.count, 1, 1_000_000)
        require_range("seed", self.seed, 0, 2**31 - 1)
        start_jax()
        from sphere_normals.jobs.render import render_folder

        render_folder(self.out, self.count, self.config, self.seed, self.sensor, self.overwrite)
        print(f"wrote {counted(self.count, 'frame')} to {self.out}")
        return 0


@dataclass(frozen=True)
class Train:
    """Trains a network on every device, on rendered rooms or on --data."""

    run_dir: Path
    """Holds checkpoints, the log and weights.safetensors. A run that is already there is resumed. May be gs://."""
    config: Annotated[AvoidSubcommands[TrainConfig], arg(name="")]
    cache_dir: Path | None = None
    """Where a CPU keeps its rendered rooms, 1.5 MB each at 320x240. By default in the run folder."""
    hosts: Annotated[Hosts, arg(name="")] = Hosts()

    def run(self) -> int:
        start_jax(self.config.batch_size, self.hosts)

        with needing("train"):
            from sphere_normals.training.loop import train
        step, weights = train(self.config, self.run_dir, self.cache_dir)
        print(f"wrote {weights}" if step >= self.config.steps else f"stopped and saved at step {step}")
        return 0 if step >= self.config.steps else 128 + signal.SIGTERM


@dataclass(frozen=True)
class Evaluate:
    """Scores weights, a baseline or saved predictions on labelled frames."""

    out: Path
    """The folder for results.json, per_image.csv and report.html."""
    config: Annotated[EvaluateConfig, arg(name="")]

    def run(self) -> int:
        start_jax()
        from sphere_normals.evaluation.harness import evaluate

        results = evaluate(self.config, self.out)
        for run in filter(None, (results, results.get("against"))):
            print(f"{run['method']}, on {results['frames']} frames:")
            for section in filter(run.__contains__, _HEADLINES):
                print(f"  {section}: {_headline(section, run[section])}")
        for note in results["notes"]:
            print(f"note: {note}")
        print(f"open {self.out / 'report.html'}")
        return report_faults(results["skipped"])
