"""Batches from labelled frames, through Grain. Which example comes when depends on the seed alone."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import grain
import jax
import numpy as np

from sphere_normals.data.augment import mirror, window
from sphere_normals.data.labelled import LabelledFrame, on_grid
from sphere_normals.data.sources import LabelledFrames
from sphere_normals.frames.example import Example
from sphere_normals.geometry.sizes import Size, resized_to_about

_EPOCHS = 2**36  # Grain cannot slice batches of one from an endless stream.
_MOST_THREADS = 16  # Each holds a batch ready.
# The deviations of the logarithms of the changes to a training picture.
_EXPOSURE_SPREAD = 0.15
_TINT_SPREAD = 0.04
_GAMMA_SPREAD = 0.15


class Cut(NamedTuple):
    """How frames become examples."""

    pixels: int  # Frames are brought to about this many, at their own aspect.
    height: int
    width: int


def _recoloured(color: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another exposure, contrast and tint."""
    gains = np.exp(random.normal(0, _EXPOSURE_SPREAD) + random.normal(0, _TINT_SPREAD, 3))
    gamma = np.exp(random.normal(0, _GAMMA_SPREAD))
    table = (255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gamma).clip(0, 255)
    return cv2.LUT(np.ascontiguousarray(color), table.round().astype(np.uint8))


def cut_example(frame: LabelledFrame, cut: Cut, random: np.random.Generator | None) -> Example:
    """A random window, mirrored half of the time and recoloured; or without `random`, the middle as it is.

    A frame that is too small is padded with unknowns, as prediction pads it.
    """
    width, height = resized_to_about(Size.of(frame.example.depth.shape), cut.pixels)
    example = on_grid(frame.example, width, height)
    example = example._replace(camera=replace(example.camera, distortion=example.camera.coefficients()))

    slack = max(height - cut.height, 0), max(width - cut.width, 0)
    top, left = (spare // 2 if random is None else int(random.integers(spare + 1)) for spare in slack)
    inner = Size(min(width, cut.width), min(height, cut.height))
    inside = slice(top, top + inner.height), slice(left, left + inner.width)
    example = window(example, top, left, inner.height, inner.width, lambda image: image[inside])
    if random is not None:
        example = example._replace(color=_recoloured(np.asarray(example.color), random))
        example = mirror(example) if random.random() < 0.5 else example
    if inner == Size(cut.width, cut.height):
        return example
    padding = (0, cut.height - inner.height), (0, cut.width - inner.width), (0, 0)
    padded = window(example, 0, 0, cut.height, cut.width, lambda image: np.pad(image, padding[: image.ndim]))
    return padded._replace(color=np.pad(example.color, padding, "edge"))


def _collate(pairs: list[tuple[str, Example]]) -> tuple[list[str], Example]:
    names, examples = zip(*pairs, strict=True)
    return list(names), jax.tree.map(lambda *images: np.stack(images), *examples)


def batches(
    frames: LabelledFrames,
    cut: Cut,
    batch_size: int,
    seed: int | None,
    first_step: int = 0,
    process: tuple[int, int] = (0, 1),
) -> Iterator[tuple[list[str], Example]]:
    """One process's share of each step's batch, with the frames' names, for ever. No seed: in order, unchanged.

    `process` is its index and their count. Together the processes take the examples that one alone would take.
    """
    index, processes = process
    stream = grain.MapDataset.source(frames)
    if seed is None:
        examples = stream.repeat(_EPOCHS).map(lambda frame: (frame.name, cut_example(frame, cut, None)))
    else:
        shuffled = stream.seed(seed).shuffle().repeat(_EPOCHS)
        examples = shuffled.random_map(lambda frame, random: (frame.name, cut_example(frame, cut, random)))
    shares = examples.batch(batch_size // processes, batch_fn=_collate)[first_step * processes + index :: processes]
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    return iter(shares.to_iter_dataset(grain.ReadOptions(num_threads=threads, prefetch_buffer_size=threads + 1)))
