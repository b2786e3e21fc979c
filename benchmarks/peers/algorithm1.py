"""Algorithm 1 of the CGSA supplement in PyTorch, line for line, with its HW x HW matrix."""

import torch
from jaxtyping import Float
from torch import Tensor

OMEGA = 1e4


def algorithm1(
    color: Float[Tensor, "e h w"], depth: Float[Tensor, "d h w"], confidence: Float[Tensor, "1 h w"]
) -> Float[Tensor, "d h w"]:
    channels, height, width = color.shape
    positions = height * width
    mask = (confidence < 1).to(color.dtype).detach()
    queries = color * mask
    keys = color * (1 - mask) + OMEGA * mask
    queries = queries.reshape(channels, positions).T  # Line 5 says reshape, and means this.
    keys = keys.reshape(channels, positions)
    products = queries @ keys
    x = (queries * queries).sum(1, keepdim=True).repeat(1, positions)
    y = (keys * keys).sum(0, keepdim=True).repeat(positions, 1)
    distances = x + y - 2 * products
    psi = distances.argmin(1).detach()
    reference = depth.reshape(-1, positions)[:, psi].reshape(depth.shape)
    return confidence * depth + (1 - confidence) * reference


def batched_algorithm1(color: Tensor, depth: Tensor, confidence: Tensor) -> Tensor:
    """For the twin, whose features are (b, h, w, c)."""
    frames = zip(*(x.permute(0, 3, 1, 2) for x in (color, depth, confidence)), strict=True)
    return torch.stack([algorithm1(*frame).permute(1, 2, 0) for frame in frames])
