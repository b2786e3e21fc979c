"""The node's parameters."""

from dataclasses import dataclass
from typing import Literal

from sphere_normals.errors import InputError, require_range
from sphere_normals.outputs.config import MAX_ERROR_DEG


@dataclass(frozen=True)
class NodeConfig:
    """ROS has no parameter without a value, so 0 and the empty string stand for none."""

    weights: str = "fast"
    """fast, sharp, or a file that training wrote."""
    backbone: str = ""
    """A folder with DINOv2-small, for sharp on a robot that is offline."""
    units_per_metre: float = 0.0
    """Of the depth. By default floats are metres and integers millimetres, if that is plausible."""
    lens: Literal["auto", "raw", "rectified"] = "auto"
    """Whether the images go with CameraInfo's K and D, or with its P. By default the colour topic's name says."""
    aligned: bool = False
    """Take the depth as aligned to the colour, even if its header names another frame."""
    max_error_deg: float = MAX_ERROR_DEG
    """The cloud leaves out pixels that were filled in with a larger expected error."""
    max_skew_seconds: float = 0.02
    """Between the stamps of a colour and a depth image that make one frame."""

    def __post_init__(self) -> None:
        if self.lens not in ("auto", "raw", "rectified"):
            raise InputError(f"lens must be auto, raw or rectified, not {self.lens}")
        require_range("units_per_metre", self.units_per_metre, 0, 1_000_000)
        require_range("max_error_deg", self.max_error_deg, 0, 180)
        require_range("max_skew_seconds", self.max_skew_seconds, 0, 10)
