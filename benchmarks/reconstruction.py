"""Walks through rendered rooms: our mesh and path beside Open3D's, and what `reconstruct` costs."""

import math
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro

import sphere_normals as sn
from benchmarks.frames import repeated
from benchmarks.peers.open3d_fusion import open3d_fusion, open3d_odometry
from benchmarks.surfaces import ExactSurface, path_error
from benchmarks.timing import command, median_seconds, print_table
from benchmarks.walks import write_walk
from sphere_normals.cli.runtime import start_jax
from sphere_normals.data.sources import open_frames
from sphere_normals.frames.frame import Frame, Pose
from sphere_normals.reconstruction.scan import moved

VOXEL = 0.01  # Metres, for every method.
_OPTIONS = sn.ReconstructOptions(voxel=VOXEL)
_LEAST_WEIGHTS = (1, 3, 6)  # Open3D's one setting that matters. It gets the best of these on each walk.
_REACHES = (math.inf, 4.0)  # Metres. Past 4, as through windows, the noise of stereo is many centimetres.
_MORE = 10  # The factor on the frames of the long run.


class Scores(NamedTuple):
    raw: float
    ours: float
    exact: float
    tracked: float
    path_mm: float
    open3d_path_mm: float


_HEADINGS = ("Open3D, raw depth", "Ours", "Open3D, exact depth", "Ours, no poses", "Our path", "Open3D's path")


def exact_frames(walk: Path) -> list[Frame]:
    pairs = zip(sn.open_capture(walk), open_frames(walk), strict=True)
    return [frame._replace(depth=labelled.example.target_depth) for frame, labelled in pairs]


def _scores(predictor: sn.Predictor, walk: Path) -> list[Scores]:
    """For each of `_REACHES`."""
    capture = sn.open_capture(walk)
    frames, exact = list(capture), exact_frames(walk)
    true: dict[str, Pose] = {frame.stem: frame.world_from_camera for frame in frames}
    surface = ExactSurface(exact)
    of_raw = [open3d_fusion(frames, VOXEL, weight) for weight in _LEAST_WEIGHTS]
    of_exact = [open3d_fusion(exact, VOXEL, weight) for weight in _LEAST_WEIGHTS]
    ours = sn.reconstruct(predictor, capture, _OPTIONS).mesh

    # A tracked mesh lies in its first camera, whose true pose alone brings it into the world.
    tracked = sn.reconstruct(predictor, sn.open_capture(walk, options=sn.ReadOptions(ignore_poses=True)), _OPTIONS)
    first = next(iter(tracked.poses))
    in_world = moved(tracked.mesh.vertices.T, true[first] @ np.linalg.inv(tracked.poses[first])).T
    path_mm = 1000 * path_error(list(tracked.poses.values()), [true[stem] for stem in tracked.poses])
    open3d_path_mm = 1000 * path_error(open3d_odometry(frames), list(true.values()))
    return [
        Scores(
            raw=max(surface.score(mesh, reach).f for mesh in of_raw),
            ours=surface.score(ours, reach).f,
            exact=max(surface.score(mesh, reach).f for mesh in of_exact),
            tracked=surface.score(tracked.mesh._replace(vertices=in_world), reach).f,
            path_mm=path_mm,
            open3d_path_mm=open3d_path_mm,
        )
        for reach in _REACHES
    ]


def _score_rows(predictor: sn.Predictor, walks: list[Path]) -> Iterator[list[str]]:
    yield ["Room", "Within", *_HEADINGS]
    by_walk = [_scores(predictor, walk) for walk in walks]
    for reach, rows in zip(_REACHES, zip(*by_walk, strict=True), strict=True):
        medians = [statistics.median(column) for column in zip(*rows, strict=True)]
        for name, row in zip([*(walk.name for walk in walks), "Median"], [*rows, medians], strict=True):
            yield [name, f"{reach:g} m", *(f"{value:.1f}" for value in row)]


def _cost_rows(predictor: sn.Predictor, walk: Path, scratch: Path) -> Iterator[list[str]]:
    """A frame's time is what the long run adds to the short one, which leaves out the start and the meshing."""
    capture = sn.open_capture(walk)
    frames = list(capture)
    long_walk = repeated(walk, scratch / "long", _MORE * len(frames))
    call = median_seconds(lambda: [predictor(frame.color, frame.depth, frame.camera) for frame in frames], 1)
    call /= len(frames)
    yield ["", "A frame", "Ratio", f"Peak at {len(frames)} frames", f"At {_MORE * len(frames)}"]
    yield ["The Python call", f"{1e3 * call:.0f} ms", "", "", ""]
    for name, options in (("With poses", ()), ("Without", ("--ignore-poses",))):
        words = ("--out", scratch / "scene.ply", "--overwrite", "--voxel", VOXEL, *options)
        _, short, long = (command("reconstruct", folder, *words) for folder in (walk, walk, long_walk))
        seconds = (long.seconds - short.seconds) / ((_MORE - 1) * len(frames))
        peaks = (f"{cost.megabytes / 1e3:.1f} GB" for cost in (short, long))
        yield [name, f"{1e3 * seconds:.0f} ms", f"{seconds / call:.1f}x", *peaks]


def main(
    rooms: int = 3, frames: int = 48, weights: Path | None = None, costs: bool = True, keep: Path | None = None
) -> None:
    """Surfaces are scored by F at 1 cm, and paths by their RMS error in millimetres. Costs are those of `fast`.

    `keep` is a folder for the rendered walks, which later runs then reuse.
    """
    start_jax()
    with tempfile.TemporaryDirectory() as scratch:
        walks = [Path(keep or scratch, str(room)) for room in range(rooms)]
        for room, walk in enumerate(walks):
            write_walk(walk, room, frames)
        print_table(_score_rows(sn.Predictor.load(weights), walks))
        if costs:
            print_table(_cost_rows(sn.Predictor.load(), walks[0], Path(scratch)))


if __name__ == "__main__":
    tyro.cli(main)
