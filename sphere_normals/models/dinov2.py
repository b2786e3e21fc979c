"""DINOv2-small (Oquab et al. 2023), the frozen vision transformer that tells `sharp` what it is looking at."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sphere_normals.models.layers import Features, standardise_color

PATCH = 14  # Pixels on a token's side.
WIDTH = 384
LAYERS = 12
TAPS = (3, 6, 9, 12)  # The layers that are read. Early ones know where things are, and late ones what they are.
HEADS = 6  # As in the published config.json.
TRAINED_SIDE = 37  # The stored positions are those of 37x37 tokens.
_CUBIC = -0.75  # The free parameter of PyTorch's bicubic kernel. JAX's has -0.5.

type Tokens = Float[Array, "b tokens 384"]


def cubic_weights(size: int) -> Float[np.ndarray, "size 37"]:
    """The matrix that stretches the stored positions along one axis, as PyTorch's bicubic interpolation does."""
    place = (np.arange(size) + 0.5) * TRAINED_SIDE / size - 0.5
    taps = np.floor(place)[:, None] + np.arange(-1, 3)
    gap = np.abs(taps - place[:, None])
    near = ((_CUBIC + 2) * gap - (_CUBIC + 3)) * gap**2 + 1
    far = _CUBIC * (((gap - 5) * gap + 8) * gap - 4)
    reads = taps.clip(0, TRAINED_SIDE - 1)[..., None] == np.arange(TRAINED_SIDE)
    return (np.where(gap <= 1, near, far)[..., None] * reads).sum(1).astype(np.float32)


def _attend(query: Tokens, key: Tokens, value: Tokens) -> Tokens:
    query, key, value = (x.reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2) for x in (query, key, value))
    scores = jnp.matmul(query * query.shape[-1] ** -0.5, key.swapaxes(2, 3), preferred_element_type=jnp.float32)
    weights = jnp.exp(scores - scores.max(-1, keepdims=True))
    mixed = weights.astype(value.dtype) @ value / weights.sum(-1, keepdims=True)  # Dividing last is less work.
    return mixed.astype(value.dtype).swapaxes(1, 2).reshape(len(mixed), -1, WIDTH)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        normed = nn.LayerNorm(name="norm1")(x)
        mixed = _attend(*(nn.Dense(WIDTH, name=name)(normed) for name in ("query", "key", "value")))
        x += nn.Dense(WIDTH, name="out")(mixed) * self.param("gain1", nn.initializers.ones, (WIDTH,))
        hidden = nn.Dense(4 * WIDTH, name="fc1")(nn.LayerNorm(name="norm2")(x))
        hidden *= (1 + jax.lax.erf(hidden * 0.5**0.5)) / 2  # The exact GELU.
        return x + nn.Dense(WIDTH, name="fc2")(hidden) * self.param("gain2", nn.initializers.ones, (WIDTH,))


class DINOv2(nn.Module):
    """Computes in its parameters' type."""

    @nn.compact
    def __call__(self, color: Float[Array, "b 14*rows 14*columns 3"]) -> list[Features]:
        """The normalised tokens after each layer of `TAPS`, on their grid. `color` is 0 to 1."""
        batch, height, width, _ = color.shape
        rows, columns = height // PATCH, width // PATCH
        summary = self.param("summary", nn.initializers.zeros, (WIDTH,))  # The class token, with its position.
        stored = self.param("positions", nn.initializers.zeros, (TRAINED_SIDE, TRAINED_SIDE, WIDTH))
        positions = jnp.einsum("ri,ijc,kj->rkc", cubic_weights(rows), stored, cubic_weights(columns))

        pixels = standardise_color(color).astype(summary.dtype)
        patches = pixels.reshape(batch, rows, PATCH, columns, 3 * PATCH).swapaxes(2, 3)
        x = nn.Dense(WIDTH, name="patches")(patches.reshape(batch, rows * columns, -1))
        x += positions.reshape(-1, WIDTH).astype(x.dtype)
        x = jnp.concatenate([jnp.broadcast_to(summary, (batch, 1, WIDTH)), x], 1)

        norm = nn.LayerNorm(name="norm")
        taps = []
        for layer in range(1, LAYERS + 1):
            x = Block(name=f"block{layer}")(x)
            if layer in TAPS:
                taps.append(norm(x[:, 1:]).reshape(batch, rows, columns, WIDTH))
        return taps
