"""The Berkeley benchmark for boundaries: suppression, thinning, one-to-one matching, and ODS, OIS and AP."""

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree

THRESHOLDS = np.linspace(0.01, 0.99, 99)
TOLERANCE = 0.011  # Of the diagonal, as is usual on NYUv2.
_RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # Anticlockwise from the east.

type Counts = Int[np.ndarray, "*thresholds 3"]  # Matched, predicted and true pixels.


def suppress_non_maxima(chance: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    """Keeps the pixels that are highest across their ridge."""
    chance = chance.astype(np.float32)
    smooth = cv2.GaussianBlur(chance, (0, 0), 1.5)
    xx, xy, yy = (cv2.Sobel(smooth, -1, *orders) for orders in ((2, 0), (1, 1), (0, 2)))
    bend = np.sign(xx + yy)  # Downward on a crest, and upward at its foot. Either way it is sharpest across the ridge.
    across = np.arctan2(2 * bend * xy, bend * (xx - yy)) / 2
    row, column = np.indices(chance.shape, np.float32)
    step = np.cos(across), np.sin(across)
    sides = (
        cv2.remap(
            chance, column + sign * step[0], row + sign * step[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        for sign in (1, -1)
    )
    return chance * (1.01 * chance >= np.maximum(*sides))


def _removable(half: int) -> Bool[np.ndarray, "256"]:
    """Guo and Hall's conditions, which MATLAB's `bwmorph` uses, for each pattern of the eight neighbours."""
    x = np.roll((np.arange(256) >> np.arange(8)[:, None]) % 2 > 0, 4 * half, 0)
    edge = x[::2]
    corner = x[1::2]
    following = np.roll(x[::2], -1, 0)
    crossings = (~edge & (corner | following)).sum(0)
    neighbours = np.minimum((edge | corner).sum(0), (corner | following).sum(0))
    return (crossings == 1) & (neighbours >= 2) & (neighbours <= 3) & ~((x[1] | x[2] | ~x[7]) & x[0])


_REMOVABLE = _removable(0), _removable(1)


def thin(mask: Bool[np.ndarray, "h w"]) -> Bool[np.ndarray, "h w"]:
    """To lines one pixel wide. After the first pass, only the neighbours of removed pixels are looked at."""
    padded = np.pad(mask, 1).astype(np.uint8)
    pixels = padded.ravel()
    steps = np.array([down * padded.shape[1] + right for down, right in _RING])
    waiting = [np.flatnonzero(pixels)] * 2
    half = 0
    while len(waiting[0]) or len(waiting[1]):
        places = waiting[half][pixels[waiting[half]] > 0]
        pattern = np.packbits(pixels[places[:, None] + steps], 1, bitorder="little")[:, 0]
        removed = places[_REMOVABLE[half][pattern]]
        pixels[removed] = 0
        touched = (removed[:, None] + steps).ravel()
        touched = np.sort(touched[pixels[touched] > 0])
        touched = touched[np.diff(touched, prepend=-1) > 0]
        waiting[half] = touched
        waiting[1 - half] = np.concatenate([waiting[1 - half], touched])
        half = 1 - half
    return padded[1:-1, 1:-1] > 0


def _largest_matching(near: sparse.csr_array) -> int:
    """As a flow from a source through rows and columns to a sink, which SciPy finds much faster than a matching."""
    rows, columns = near.shape
    targets = np.concatenate([near.indices + rows, np.full(columns, rows + columns + 1), np.arange(rows)])
    starts = np.concatenate([near.indptr, near.nnz + 1 + np.arange(columns), [len(targets)] * 2])
    nodes = rows + columns + 2
    graph = sparse.csr_array(
        (np.ones_like(targets, np.int32), targets.astype(np.int32), starts.astype(np.int32)), (nodes, nodes)
    )
    return int(maximum_flow(graph, nodes - 2, nodes - 1).flow_value)


def count_matches(
    chance: Float[np.ndarray, "h w"], truth: Bool[np.ndarray, "h w"], tolerance: float = TOLERANCE
) -> Counts:
    """At each threshold the answer is thinned, and as many pixels as possible are paired with a true one nearby."""
    candidates = chance >= THRESHOLDS[0]
    true = np.argwhere(thin(truth))
    pairs = KDTree(np.argwhere(candidates)).sparse_distance_matrix(
        KDTree(true), tolerance * np.hypot(*truth.shape), output_type="ndarray"
    )
    near = sparse.csr_array((np.ones(len(pairs), bool), (pairs["i"], pairs["j"])), (candidates.sum(), len(true)))
    hopeful = np.diff(near.indptr) > 0
    counts = []
    known = {}
    for threshold in THRESHOLDS:
        mask = chance >= threshold
        if (size := np.count_nonzero(mask)) not in known:
            kept = thin(mask)[candidates]
            known[size] = _largest_matching(near[np.flatnonzero(kept & hopeful)]), kept.sum(), len(true)
        counts.append(known[size])
    return np.array(counts)


def precision_recall(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    matched, predicted, true = np.moveaxis(counts, -1, 0)
    return matched / np.maximum(predicted, 1), matched / np.maximum(true, 1)


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)


def best_counts(counts: Counts) -> Counts:
    """Those at a picture's own best threshold."""
    return counts[f_measure(*precision_recall(counts)).argmax()]


def boundary_scores(counts: Counts, best: Counts) -> dict[str, float]:
    """From the sums over all pictures of `count_matches` and of `best_counts`."""
    precision, recall = precision_recall(counts)
    between = np.linspace(0, len(counts) - 1, 100 * len(counts) - 99)
    fine = [np.interp(between, np.arange(len(counts)), curve) for curve in (precision, recall)]
    recalls, first = np.unique(recall, return_index=True)
    reached = recalls[recalls > 0]
    precisions = precision[first[recalls > 0]]
    evenly = np.linspace(0, 1, 101)
    area = np.interp(evenly, reached, precisions, 0, 0) if recall.any() else [0]
    return {
        "ods": float(f_measure(*fine).max()),
        "ois": float(f_measure(*precision_recall(best))),
        "ap": float(np.sum(area) / 100),
        "r50": float(np.max(fine[1], initial=0, where=fine[0] >= 0.5)),
    }
