"""Random choices in traced code, each drawn where it is named."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

_AT_ONCE = 8  # Every call of the generator is compiled anew, so numbers are drawn several at a time.


class Luck:
    """A stream of independent draws from one key. It lives only while one function is traced.

    Each draw has the given shape: () for a choice that holds for a whole frame, or that of an array of rays.
    """

    def __init__(self, key: PRNGKeyArray, shape: tuple[int, ...] = ()) -> None:
        self._key = key
        self._shape = shape
        self._keys_used = 0
        self._shares = self._stream()

    def key(self) -> PRNGKeyArray:
        self._keys_used += 1
        return jax.random.fold_in(self._key, self._keys_used)

    def _stream(self) -> Iterator[Array]:
        while True:
            yield from jnp.unstack(jax.random.uniform(self.key(), (_AT_ONCE, *self._shape)))

    def share(self) -> Float[Array, "..."]:
        """Uniform from 0 to 1."""
        return next(self._shares)

    def between(self, low: ArrayLike, high: ArrayLike) -> Float[Array, "..."]:
        return self.share() * jnp.subtract(high, low) + low

    def log_between(self, low: ArrayLike, high: ArrayLike) -> Float[Array, "..."]:
        """Each doubling is as likely as any other."""
        return jnp.divide(high, low) ** self.share() * low

    def chance(self, probability: ArrayLike) -> Bool[Array, "..."]:
        return self.share() < probability

    def normal(self) -> Float[Array, "..."]:
        return jax.scipy.special.ndtri(self.between(1e-4, 1 - 1e-4))
