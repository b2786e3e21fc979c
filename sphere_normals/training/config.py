"""Training options and presets. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from pathlib import Path

from sphere_normals.errors import InputError, require_range
from sphere_normals.models.config import NetworkConfig
from sphere_normals.synthetic.config import RenderConfig


@dataclass(frozen=True)
class TrainConfig:
    network: NetworkConfig = NetworkConfig()
    render: RenderConfig = RenderConfig("training", 320, 240, views=4)
    steps: int = 20_000
    """The step to stop at."""
    decay_steps: int = 6000
    """The rate falls linearly to 0 over this many last steps. Use 0 for a leg that will be continued."""
    learning_rate: float = 2e-3
    warmup_steps: int = 100
    weight_decay: float = 0.05
    batch_size: int = 8
    """Over all devices."""
    crop: int = 192
    """The side of an example, in pixels."""
    rooms: int = 4000
    """On a CPU, how many rooms to render once and reuse. With 0, and on accelerators, every example is a new room."""
    seed: int = 0
    start_from: Path | None = None
    """Weights to go on from. Their example count carries over, and no example repeats."""
    save_every: int = 500
    """Steps between checkpoints."""

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "save_every"):
            require_range(name, getattr(self, name), 1, 10**8)
        for name in ("decay_steps", "warmup_steps", "rooms", "seed", "learning_rate", "weight_decay"):
            require_range(name, getattr(self, name), 0, 2**31 - 1)
        require_range("crop", self.crop, self.network.stride, min(self.render.width, self.render.height))
        if self.crop % self.network.stride:
            raise InputError(f"crop must be a multiple of {self.network.stride}, not {self.crop}")


PRESETS = {
    "fast": ("The bundled network.", TrainConfig()),
    "smoke": (
        "A tiny network for a few steps, to try the machinery.",
        TrainConfig(
            NetworkConfig(widths=(8, 8, 16), color_widths=(4, 8, 8), depth_widths=(4, 8, 8), blocks=(1, 1, 1)),
            RenderConfig("directional", 64, 48, views=1),
            steps=20,
            decay_steps=0,
            learning_rate=5e-3,
            warmup_steps=2,
            batch_size=8,
            crop=32,
            rooms=16,
            save_every=10,
        ),
    ),
}
