"""Short names for contents, by which a later run tells whether it was given the same."""

import hashlib

import jax
import numpy as np

_HEX_DIGITS = 16  # Two contents share a name once in 2**64.


def digest_of(tree: object) -> str:
    """For arrays, numbers and text, in any of JAX's containers."""
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        array = np.ascontiguousarray(leaf)
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array)
    return digest.hexdigest()[:_HEX_DIGITS]
