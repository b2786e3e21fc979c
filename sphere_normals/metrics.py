"""Scores as sums that add up over frames, so that memory does not grow with their number."""

import operator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int, Integer

from sphere_normals.geometry.sphere import angular_distance
from sphere_normals.geometry.vector import Vec3

ANGLES_DEG = (11.25, 22.5, 30)
RATIOS = {"1.05": 1.05, "1.10": 1.1, "1.25": 1.25, "1.25^2": 1.25**2, "1.25^3": 1.25**3}
_LEAST = 1e-6  # Below this error, bins are evenly spaced, and above it by the logarithm.
_BINS_PER_LOG = 750  # Each is 0.13% wide.
_BINS = 2**14  # They reach an error of 3000.
_GUESS_DEG = 90  # The mean error of a direction drawn at random.

type Scores = dict[str, float]


class Tally(NamedTuple):
    """Of errors that are not negative. All is exact but the median, which is within its bin."""

    counts: Int[np.ndarray, "bins"]
    sums: Float[np.ndarray, "bins"]
    squares: float
    under: Int[np.ndarray, "thresholds"]  # Strictly.

    @staticmethod
    def of(errors: Float[np.ndarray, "n"], thresholds: tuple[float, ...] = ()) -> Tally:
        bins = (np.log(errors / _LEAST + 1) * _BINS_PER_LOG).clip(0, _BINS - 1).astype(np.intp)
        precise = errors.astype(float)
        return Tally(
            counts=np.bincount(bins, minlength=_BINS),
            sums=np.bincount(bins, precise, minlength=_BINS),
            squares=np.square(precise).sum(),
            under=np.array([np.count_nonzero(errors < limit) for limit in thresholds]),
        )

    def plus(self, other: Tally) -> Tally:
        return Tally(*map(operator.add, self, other, strict=True))

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.size)

    @property
    def rms(self) -> float:
        return float(np.sqrt(self.squares / self.size))

    @property
    def median(self) -> float:
        middle = np.searchsorted(self.counts.cumsum(), ((self.size - 1) // 2, self.size // 2), side="right")
        sums = self.sums[middle]
        counts = self.counts[middle]
        return float((sums / counts).mean())


@jax.jit
def angle_deg(normals: Float[np.ndarray, "... 3"], target: Float[np.ndarray, "... 3"]) -> Float[jax.Array, "..."]:
    """Where `normals` has no answer, the error is that of a guess: 90°."""
    answer = Vec3.of(normals)
    angle = angular_distance(answer, Vec3.of(target))
    return jax.numpy.where(answer.dot(answer) > 1e-12, jax.numpy.degrees(angle), _GUESS_DEG)


def normal_scores(angles: Tally) -> Scores:
    """Degrees, and percentages."""
    shares = {
        f"under_{limit:g}": 100 * count / angles.size for limit, count in zip(ANGLES_DEG, angles.under, strict=True)
    }
    return {"mean": angles.mean, "median": angles.median, "rmse": angles.rms} | shares


def depth_tallies(depth: Float[np.ndarray, "n"], target: Float[np.ndarray, "n"]) -> tuple[Tally, Tally]:
    """Of absolute and relative errors. The latter's thresholds are on the larger of the two ratios."""
    error = np.abs(depth - target)
    too_far = depth / target
    too_near = target / depth.clip(1e-9)
    ratio = np.maximum(too_far, too_near)
    under = np.array([np.count_nonzero(ratio < limit) for limit in RATIOS.values()])
    return Tally.of(error), Tally.of(error / target)._replace(under=under)


def depth_scores(absolute: Tally, relative: Tally) -> Scores:
    """Metres, ratios and percentages. The two medians are what Zhang and Funkhouser call RMSE and Rel."""
    shares = {f"under_{name}": 100 * count / relative.size for name, count in zip(RATIOS, relative.under, strict=True)}
    lengths = {"mean": absolute.mean, "median": absolute.median, "rmse": absolute.rms}
    return lengths | {"mean_relative": relative.mean, "median_relative": relative.median} | shares


def confusion(
    answer: Integer[np.ndarray, "..."], target: Integer[np.ndarray, "..."], classes: int
) -> Int[np.ndarray, "c c"]:
    """Counts by (target, answer). Class 0 is unlabelled: such targets are left out, and such answers wrong."""
    answer = np.where((answer > 0) & (answer < classes), answer, 0).astype(np.intp)
    pairs = (classes * target.astype(np.intp) + answer)[target > 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_iou(counts: Int[np.ndarray, "c c"]) -> dict[int, float]:
    """In percent, for the classes that the targets hold."""
    union = counts.sum(0) + counts.sum(1) - counts.diagonal()
    return {int(label): float(100 * counts[label, label] / union[label]) for label in counts.sum(1).nonzero()[0]}


def segmentation_scores(counts: Int[np.ndarray, "c c"]) -> Scores:
    return {
        "mean_iou": float(np.mean(list(class_iou(counts).values()))),
        "accuracy": 100 * counts.trace() / counts.sum(),
    }
