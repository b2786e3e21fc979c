"""The RGB-D network and its losses in PyTorch, for cross-checks. `python -m sphere_normals.torch_twin` runs one.

The formulas are written a second time on purpose. Their constants are imported from the originals.
"""

from sphere_normals.torch_twin.convert import from_torch, to_torch
from sphere_normals.torch_twin.losses import rgbd_losses
from sphere_normals.torch_twin.network import RGBDNetwork

__all__ = ["RGBDNetwork", "from_torch", "rgbd_losses", "to_torch"]
