"""Tables of ranges, from which materials and sensors are drawn."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

type Ranges = Mapping[str, tuple[float, float]]


class Traits(NamedTuple):
    """Each kind overrides some of the default ranges.

    A trait is uniform between its bounds, or its logarithm is. Draws below 0 count as 0, so a negative bound says
    how often the trait is absent.
    """

    defaults: Ranges
    kinds: Sequence[Ranges]
    logarithmic: Sequence[str]

    def draw(self, kind: Int[Array, "*n"], chance: Float[Array, "*n traits"]) -> dict[str, Float[Array, "*n"]]:
        table = np.array([[ranges.get(*default) for default in self.defaults.items()] for ranges in self.kinds])
        bounds = jnp.asarray(table, jnp.float32)[kind]
        drawn = {}
        for index, name in enumerate(self.defaults):
            low = bounds[..., index, 0]
            high = bounds[..., index, 1]
            share = chance[..., index]
            value = low * (high / low) ** share if name in self.logarithmic else low + (high - low) * share
            drawn[name] = jnp.maximum(value, 0)
        return drawn
