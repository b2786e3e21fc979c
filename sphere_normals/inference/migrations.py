"""Stored parameters of earlier formats, changed so that today's network gives the answers that they gave."""

import jax
import numpy as np

from sphere_normals.models.config import AnyNetworkConfig

_FORMAT_1_OUTPUTS = 20  # Five maps, each of 2x2 pixels a cell.


def migrated[Tree](tree: Tree, config: AnyNetworkConfig) -> Tree:
    """`tree` holds parameters, or an optimiser's moments of them. One of today's format comes back unchanged.

    Format 1's depth head did not read the normal head's features, and had a fixed reach. Zeros mean just that.
    """

    def widened(path: tuple, leaf: np.ndarray) -> np.ndarray:
        if "depth_head" not in jax.tree_util.keystr(path) or np.shape(leaf)[-1:] != (_FORMAT_1_OUTPUTS,):
            return leaf
        new_inputs = (0, 2 * config.widths[0])  # The normal head's features.
        new_outputs = (0, 4)  # The map of the reach.
        return np.pad(leaf, [new_inputs, new_outputs] if leaf.ndim == 2 else [new_outputs])

    return jax.tree.map_with_path(widened, tree)
