"""The command line of the builders."""

import sys
from collections.abc import Callable, Sequence

import tyro

from data_prep import folder, matterport3d, nyu_v2, scannet, synthetic
from data_prep.builder import build
from sphere_normals.cli.main import reporting_faults
from sphere_normals.cli.runtime import start_jax
from sphere_normals.io.remote import address

_BUILDERS = (folder.Folder, synthetic.Synthetic, nyu_v2.NyuV2, scannet.ScanNet, matterport3d.Matterport3D)
_SHOWN = 10


@reporting_faults
def main(arguments: Sequence[str] | None = None) -> int:
    choices: dict[str, Callable] = {builder.name: builder.Options for builder in _BUILDERS}
    options = tyro.extras.subcommand_cli_from_dict(
        choices, prog="python -m data_prep", description="Builds a TFDS data set from local files.", args=arguments
    )
    start_jax()
    record = build(next(builder for builder in _BUILDERS if type(options) is builder.Options), options)
    for note in record["notes"]:
        print(f"note: {note}")
    for name, split in record["splits"].items():
        sources = "; ".join(f"{source}: {count}" for source, count in split["targets"].items())
        print(f"{name}: {sum(split['targets'].values())} frames (targets {sources})")
    for fault in record["skipped"][:_SHOWN]:
        print(f"skipped: {fault}", file=sys.stderr)
    skipped = f"; skipped {len(record['skipped'])}, listed in its metadata.json" if record["skipped"] else ""
    print(f"wrote {address(options.out)}{skipped}")
    return 0
