"""What to render. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from typing import Literal

Quality = Literal["directional", "local", "training", "outdoor", "full"]
SensorKind = Literal["structured-light", "active-stereo", "time-of-flight", "phone-lidar"]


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
    views: int = 32
    """Cameras tried in each room. The one that sees the most objects is kept, so fewer give barer pictures."""
