"""Parses the command line, and turns faults that users can mend into one line."""

import functools
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tyro

from sphere_normals.cli.capture_commands import Demo, Export, Fuse, Inspect, Predict, Reconstruct, View
from sphere_normals.cli.research_commands import Evaluate, Render, Train
from sphere_normals.errors import InputError
from sphere_normals.training.presets import PRESETS

type Main = Callable[[Sequence[str] | None], int]
_COMMANDS: dict[str, Callable] = {
    command.__name__.lower(): command
    for command in (Predict, Demo, Inspect, View, Reconstruct, Fuse, Export, Render, Train, Evaluate)
}


class _Printer(logging.Handler):
    """Shows what the package says that it is waiting for, beside the command's other notes."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), flush=True)


_PRINTER = _Printer()


def reporting_faults(command: Main) -> Callable[..., int]:
    @functools.wraps(command)
    def guarded(arguments: Sequence[str] | None = None) -> int:
        try:
            return command(arguments)
        except (InputError, OSError, FloatingPointError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            return 130

    return guarded


@reporting_faults
def main(arguments: Sequence[str] | None) -> int:
    logger = logging.getLogger("sphere_normals")
    logger.setLevel(logging.INFO)
    logger.addHandler(_PRINTER)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] == ["train"]:
        run_dir: Path = tyro.MISSING
        presets = {name: (summary, Train(run_dir, config)) for name, (summary, config) in PRESETS.items()}
        return tyro.extras.overridable_config_cli(presets, prog="sphere-normals train", args=arguments[1:]).run()
    description = "Dense surface normals, completed depth and expected error from one RGB-D frame."
    return tyro.extras.subcommand_cli_from_dict(
        _COMMANDS, prog="sphere-normals", description=description, args=arguments
    ).run()
