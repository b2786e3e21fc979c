"""What to render. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from typing import Literal

from sphere_normals.errors import require_range

Quality = Literal["directional", "local", "training", "outdoor", "full"]
SensorKind = Literal[
    "structured-light", "active-stereo", "time-of-flight", "phone-lidar", "passive-stereo", "scan-lines",
    "sparse-points", "clean",
]  # fmt: skip
RENDERER_VERSION = 3  # Goes up whenever a key gives another picture, so that stored rooms are not mixed with new ones.


@dataclass(frozen=True)
class RenderConfig:
    quality: Quality = "full"
    """directional: fixed lights; local: the room's lights, no shadows; training: quick shadows;
    outdoor: path traced daylight; full: path traced daylight and lamps."""
    width: int = 640
    height: int = 480
    samples: int = 16
    """Paths a pixel, where path traced."""
    bounces: int = 5
    """Reflections a path, where path traced."""
    views: int = 96
    """Cameras tried in each room. The one that sees the most objects is kept, so fewer give barer pictures."""
    halls: float = 0.0
    """The share of rooms that are open-plan halls, up to 12 m long."""
    close_ups: float = 0.0
    """The share of views that are of small things on a table or a shelf, from about an arm's length."""
    any_roll: float = 0.0
    """The share of cameras that lie on their side or their head, or at any angle between."""

    def __post_init__(self) -> None:
        require_range("width", self.width, 16, 2048)
        require_range("height", self.height, 16, 2048)
        require_range("samples", self.samples, 1, 65536)
        require_range("bounces", self.bounces, 1, 64)
        require_range("views", self.views, 1, 1024)
        for name in ("halls", "close_ups", "any_roll"):
            require_range(name, getattr(self, name), 0, 1)
