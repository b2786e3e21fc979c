"""A frame of an unusual size goes through the network as the corner of a larger one, which has no depth elsewhere."""

from dataclasses import replace
from typing import cast

import jax
import numpy as np

from sphere_normals.frames.prediction import Prediction
from sphere_normals.geometry.sizes import Size, pad_to, padded_sizes
from sphere_normals.inference.arguments import Arguments


def padded(frames: Arguments) -> Arguments:
    """Colour is mirrored, since streaks or black would look like an edge. Depth is not: that would make a crease."""
    size, depth_size = padded_sizes(frames.size, frames.depth_size)
    return frames._replace(
        color=None if frames.color is None else pad_to(frames.color, size, "symmetric", channel_axes=1),
        depth=pad_to(frames.depth, depth_size),
        camera=replace(frames.camera, width=size.width, height=size.height),
    )


def cropped[Image: jax.Array | np.ndarray](prediction: Prediction[Image], size: Size) -> Prediction[Image]:
    """The part of a padded frame's prediction that is the frame's own."""
    *batch, height, width = prediction.depth.shape
    if (width, height) == size:
        return prediction
    window = (*[slice(None)] * len(batch), slice(size.height), slice(size.width))
    images = {name: field[window] for name, field in prediction._asdict().items() if name != "doubtful_share"}
    # All of the padding is doubtful, so whatever is trusted lies in the frame.
    trusted_share = (1 - prediction.doubtful_share) * (width * height / size.pixels)
    return Prediction(**images, doubtful_share=cast(Image, (1 - trusted_share).clip(0, 1)))
