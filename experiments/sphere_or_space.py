"""Section 3 of the CGSA supplement, two angles against three numbers, and the ablations of its figure 11."""

from pathlib import Path

import tyro
from matplotlib.figure import Figure

from experiments.commands import train

_SMALL = """--network.widths 32 48 64 96 --network.color-widths 16 32 48 64 --network.depth-widths 16 32 32 48
    --network.blocks 1 1 1 1 --render.height 240 --crop 96 --rooms 500 --batch-size 8 --learning-rate 2e-3
    --warmup-steps 30 --save-every 50 --validation-examples 64"""
_SEEDS = (0, 2)
_HEADS = {"S²": (), "R³": ("--network.head", "vector")}
_ABLATIONS = ("cgsa", "confidence", "fusion")
_SCORES = {"validation/error_deg": "mean error, degrees", "validation/under_11.25": "under 11.25°, %"}


def _plot(logs: dict[tuple[str, int], list[dict[str, float]]], path: Path) -> None:
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (score, title) in zip(figure.subplots(1, 2), _SCORES.items(), strict=True):
        for (head, seed), log in logs.items():
            if head in _HEADS:
                style = f"C{list(_HEADS).index(head)}{'-' if seed == _SEEDS[0] else '--'}"
                axes.plot(
                    [8 * row["step"] for row in log], [row[score] for row in log], style, label=f"{head}, seed {seed}"
                )
        axes.set(xlabel="examples", ylabel=title)
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main(out: Path = Path("runs/sphere-or-space"), steps: int = 400) -> None:
    """Trains the `paper` preset at a small size, and scores it on crops of 64 other rooms."""
    variants = {(head, seed): options for head, options in _HEADS.items() for seed in _SEEDS}
    variants |= {(f"S² without {part}", _SEEDS[0]): (f"--network.no-{part}",) for part in _ABLATIONS}
    shared, logs = (*_SMALL.split(), "--decay-steps", steps // 2, "--cache-dir", out / "rooms"), {}
    for index, ((name, seed), options) in enumerate(variants.items()):
        logs[name, seed] = train("paper", out / str(index), steps, *shared, "--seed", seed, *options)
    for (name, seed), log in logs.items():
        print(f"{name}, seed {seed}:", ", ".join(f"{title} {log[-1][score]:.2f}" for score, title in _SCORES.items()))
    _plot(logs, out / "convergence.png")


if __name__ == "__main__":
    tyro.cli(main)
