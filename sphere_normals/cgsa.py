"""Confidence guided semantic attention: Algorithm 1 of Li et al., ECCV 2020, without its HW x HW matrix."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_QUERIES = 256
_KEYS = 1024  # With `_QUERIES`, one block of distances is 1 MB.
_DENSE_DISTANCES = 2**29  # An accelerator takes up to 2 GB of distances at once, which it does faster than it loops.


class _Best(NamedTuple):
    """For each query, among the keys so far."""

    score: Float[Array, "queries"]
    position: Int[Array, "queries"]


def _blocks(count: Array, size: int) -> Array:
    """How many blocks of `size` hold `count`: the quotient, rounded up."""
    return -(-count // size)


def _positions(mask: Bool[Array, "n"], block: int) -> Int[Array, "padded"]:
    """Where `mask` holds, padded to whole blocks with a position that is out of range."""
    size = len(mask)
    return jnp.nonzero(mask, size=math.ceil(size / block) * block, fill_value=size)[0]


def _centred(features: Float[Array, "n e"]) -> Float[Array, "n e"]:
    """|a - b|² = |a|² + |b|² - 2ab cancels badly unless the features are centred, and in float32.

    Centring on the most central feature, not on the mean itself, keeps ties among low-precision features exact.
    """
    features = features.astype(jnp.float32)
    return features - features[((features - features.mean(0)) ** 2).sum(1).argmin()]


def nearest_trusted_dense(features: Float[Array, "n e"], doubtful: Bool[Array, "n"]) -> Int[Array, "n"]:
    """`nearest_trusted` with the whole matrix of distances and no loop, for runtimes that are slow at loops."""
    features = _centred(features)
    half_norms = jnp.where(doubtful, jnp.inf, (features**2).sum(1) / 2)
    scores = half_norms - jnp.matmul(features, features.T, precision="highest")
    return jnp.where(doubtful & (~doubtful).any(), scores.argmin(1), jnp.arange(len(doubtful)))


@jax.jit
def nearest_trusted(features: Float[Array, "n e"], doubtful: Bool[Array, "n"]) -> Int[Array, "n"]:
    """Ψ, lines 3 to 11: for each doubtful position the trusted one of the nearest features, and the first of equals.

    Any other position, and every position if none is trusted, maps to itself. Positions are sorted by trust and
    compared block by block, so the time follows doubtful x trusted and the memory is linear.
    """
    size = len(doubtful)
    queries, keys = min(_QUERIES, size), min(_KEYS, size)
    doubted = doubtful.sum()
    trusted = size - doubted
    asking = _positions(doubtful, queries)
    offered = _positions(~doubtful, keys)

    features = _centred(features)
    candidates = features.at[offered].get(mode="fill", fill_value=0)
    half_norms = jnp.where(offered < size, (candidates**2).sum(1) / 2, jnp.inf)

    def match_block(block: Array, matches: Array) -> Array:
        rows = jax.lax.dynamic_slice_in_dim(asking, block * queries, queries)
        query = features.at[rows].get(mode="clip")

        def scores(key_block: Array) -> Float[Array, "keys queries"]:
            key, half_norm = (jax.lax.dynamic_slice_in_dim(x, key_block * keys, keys) for x in (candidates, half_norms))
            return half_norm[:, None] - jnp.matmul(key, query.T, precision="highest")

        def improve(key_block: Array, best: _Best) -> _Best:
            score = scores(key_block)
            lowest = score.min(0)  # Two plain reductions vectorise; `argmin` does not.
            place = jnp.where(score == lowest, jnp.arange(keys, dtype=jnp.float32)[:, None], keys - 1).min(0)
            found = offered[key_block * keys + place.astype(jnp.int32)]
            return _Best(jnp.minimum(lowest, best.score), jnp.where(lowest < best.score, found, best.position))

        nothing = _Best(jnp.full_like(query[:, 0], jnp.inf), rows)
        best = jax.lax.fori_loop(0, _blocks(trusted, keys), improve, nothing)
        return matches.at[rows].set(best.position, mode="drop")

    itself = jnp.arange(size) + jnp.zeros_like(doubted)  # Under `shard_map` it must vary as the result does.
    return jax.lax.fori_loop(0, _blocks(doubted, queries), match_block, itself)


@jax.jit
def cgsa(
    color_features: Float[Array, "*batch h w e"],
    depth_features: Float[Array, "*batch h w d"],
    confidence: Float[Array, "*batch h w 1"],
) -> Float[Array, "*batch h w d"]:
    """Equation 1: blends each doubtful depth feature with the trusted one whose colour features are nearest.

    A position is doubtful where its confidence is under 1, so the confidence must reach exactly 1 somewhere; with no
    trusted position the input comes back. The mask and the match carry no gradient.
    """
    grid = depth_features.shape[:-1]
    if len(grid) < 2 or color_features.shape[:-1] != grid or confidence.shape != (*grid, 1):
        shapes = ", ".join(str(x.shape) for x in (color_features, depth_features, confidence))
        raise ValueError(f"expected shapes (..., H, W, E), (..., H, W, D) and (..., H, W, 1), but got {shapes}")
    color, depth, trust = (
        x.reshape(math.prod(grid[:-2]), grid[-2] * grid[-1], x.shape[-1])
        for x in (color_features, depth_features, confidence)
    )
    is_dense = jax.default_backend() != "cpu" and len(color) * color.shape[1] ** 2 <= _DENSE_DISTANCES
    search = nearest_trusted_dense if is_dense else nearest_trusted
    matches = jax.vmap(search)(jax.lax.stop_gradient(color), jax.lax.stop_gradient(trust[..., 0]) < 1)
    reference = jax.vmap(lambda features, match: features[match])(depth, matches)
    return (depth + (1 - trust) * (reference - depth)).reshape(depth_features.shape).astype(depth_features.dtype)
