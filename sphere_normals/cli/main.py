"""Parses the command line, and turns faults that users can mend into one line."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tyro

from sphere_normals.cli.commands import Demo, Predict, Render, Train
from sphere_normals.errors import InputError
from sphere_normals.training.config import PRESETS

_COMMANDS: dict[str, Callable] = {"predict": Predict, "demo": Demo, "render": Render, "train": Train}


def _parse(arguments: list[str]) -> Predict | Demo | Render | Train:
    if arguments[:1] != ["train"]:
        description = "Dense surface normals, completed depth and expected error from one RGB-D frame."
        return tyro.extras.subcommand_cli_from_dict(
            _COMMANDS, prog="sphere-normals", description=description, args=arguments
        )
    run_dir: Path = tyro.MISSING
    presets = {name: (summary, Train(run_dir, config)) for name, (summary, config) in PRESETS.items()}
    return tyro.extras.overridable_config_cli(presets, prog="sphere-normals train", args=arguments[1:])


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _parse(list(sys.argv[1:] if arguments is None else arguments)).run()
    except (InputError, OSError, FloatingPointError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
