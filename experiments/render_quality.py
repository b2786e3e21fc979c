"""PBRS's central experiment: does better rendering train better networks, and does pretraining help on real frames?"""

import shutil
from pathlib import Path

import numpy as np
import tyro

from experiments.commands import command, evaluate, train

_NETWORKS = {  # The preset, its trivial rival, and where results.json has the scores.
    "unet-small": ("mean-normal", "normals", ("mean", "median", "under_11.25")),
    "segmentation-small": ("commonest-class", "segmentation", ("mean_iou", "accuracy")),
    "hed-small": ("canny", "boundaries", ("ods", "ois", "ap")),
}
_QUALITIES = ("directional", "full")
_FINE_TUNING_STEPS = 200


def _weights(run: Path) -> Path:
    return run / "weights.safetensors"


def _on_rooms(out: Path) -> None:
    command("render", "--count", 100, "--width", 128, "--height", 96, "--out", out / "unseen")
    for preset, (rival, section, scores) in _NETWORKS.items():
        methods = {quality: ("--weights", _weights(out / f"{preset}-{quality}")) for quality in _QUALITIES}
        for name, method in ({rival: ("--baseline", rival)} | methods).items():
            results = evaluate(out / "unseen", out / "scores" / f"{preset}-{name}", *method)[section]
            print(f"{preset}, {name}:", ", ".join(f"{score} {results[score]:.3f}" for score in scores))


def _on_real_frames(out: Path, scenes: list[Path]) -> None:
    """Each scene in turn is held out, and the others are learned from."""
    errors: dict[str, list[float]] = {}
    for scene in scenes:
        others = out / f"without-{scene.name}"
        for other in set(scenes) - {scene}:
            shutil.copytree(other, others / other.name, dirs_exist_ok=True, copy_function=shutil.copyfile)
        methods = {"mean normal": ("--baseline", "mean-normal")}
        methods |= {quality: ("--weights", str(_weights(out / f"unet-small-{quality}"))) for quality in _QUALITIES}
        pretrained = ("--start-from", _weights(out / "unet-small-full"), "--learning-rate", 3e-4)
        for name, options in {"real alone": (), "full, then real": pretrained}.items():
            run = out / f"{others.name}-{'tuned' if options else 'alone'}"
            train("unet-small", run, _FINE_TUNING_STEPS, "--data", others, "--warmup-steps", 20, *options)
            methods[name] = ("--weights", str(_weights(run)))
        for index, (name, method) in enumerate(methods.items()):
            results = evaluate(scene, out / "scores" / f"{scene.name}-{index}", *method)
            errors.setdefault(name, []).append(results["normals"]["mean"])
    for name, means in errors.items():
        print(f"{name}: {np.mean(means):.1f}°;", *(f"{s.name} {m:.1f}°" for s, m in zip(scenes, means, strict=True)))


def main(out: Path = Path("runs/render-quality"), steps: int = 1200, real: tuple[Path, ...] = ()) -> None:
    """`real` are labelled frame folders, two or more."""
    for preset in _NETWORKS:
        for quality in _QUALITIES:
            options = "--render.quality", quality, "--decay-steps", 2 * steps // 3, "--cache-dir", out / "rooms"
            train(preset, out / f"{preset}-{quality}", steps, *options)
    _on_rooms(out)
    if real:
        _on_real_frames(out, list(real))


if __name__ == "__main__":
    tyro.cli(main)
