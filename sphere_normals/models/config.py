"""The networks' options. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from typing import Any, Literal

from sphere_normals.errors import InputError, require_range

HeadForm = Literal["ray-angles", "fixed-angles", "vector"]
_WORKING_PIXELS_RANGE = (32 * 32, 2048 * 2048)


@dataclass(frozen=True)
class NetworkConfig:
    """Widths are channels at strides 2, 4, 8, ... of the working grid."""

    widths: tuple[int, ...] = (32, 64, 96, 128)
    """Of the depth encoder and the normal decoder."""
    color_widths: tuple[int, ...] = (16, 32, 48, 64)
    """Of the colour encoder."""
    depth_widths: tuple[int, ...] = (16, 32, 48, 64)
    """Of the depth decoder."""
    blocks: tuple[int, ...] = (1, 1, 1, 2)
    """Residual blocks at each stride, in the depth encoder and in the normal decoder."""
    working_pixels: int = 320 * 240
    """Larger depth maps are pooled by a whole factor that brings them nearest to this."""
    head: HeadForm = "ray-angles"
    """Two angles about the viewing ray, two angles in the paper's fixed frame, or three numbers in R³."""
    cgsa: bool = True
    confidence: bool = True
    """Whether trust in the sensor is learned. If not, every measured pixel is trusted."""
    fusion: bool = True
    """Whether the two decoders scale and shift each other's features."""
    refine: bool = True
    """Whether the head's normal is blended with plane fits and averaged up to creases. The paper does neither."""
    depth_error: bool = True
    """Whether it estimates the error of its depth, and may keep a measurement as it is."""
    semantic_widths: tuple[int, ...] = ()
    """Of a decoder on frozen DINOv2 features, which are then CGSA's keys. If empty, there is no pretrained part."""
    overview_width: int = 0
    """Of one more level of attention, at twice the coarsest stride. If 0, there is none."""

    def __post_init__(self) -> None:
        levels = (self.widths, self.color_widths, self.depth_widths, self.blocks)
        require_range("the number of widths", len(self.widths), 3, 7)
        if any(len(sizes) != len(self.widths) or min(sizes) < 1 for sizes in levels) or self.widths[-1] % 4:
            raise InputError("widths and blocks must be positive and equal in number, the last width a multiple of 4")
        require_range("working_pixels", self.working_pixels, *_WORKING_PIXELS_RANGE)
        has_four_levels = len(self.semantic_widths) == len(self.widths) == 4
        if self.has_backbone and not (has_four_levels and min(self.semantic_widths) > 0):
            raise InputError("semantic_widths must be four positive numbers, for a network of four widths")
        if self.overview_width < 0 or any(width % 4 for width in (self.overview_width, *self.semantic_widths[3:])):
            raise InputError("overview_width and the last of semantic_widths must be multiples of 4")

    @property
    def task(self) -> Literal["normals"]:
        """Which targets it learns from, as for a colour-only network."""
        return "normals"

    @property
    def has_backbone(self) -> bool:
        return bool(self.semantic_widths)

    @property
    def stride(self) -> int:
        """The working grid's sides are multiples of this."""
        return 2 ** len(self.widths)


@dataclass(frozen=True)
class ColorNetworkConfig:
    """One of the PBRS supplement's three networks on a VGG-16 trunk."""

    task: Literal["normals", "segmentation", "boundaries"] = "normals"
    """A U-Net, a dilated VGG, or HED."""
    widths: tuple[int, ...] = (64, 128, 256, 512, 512)
    """Channels of the five stages."""
    convolutions: tuple[int, ...] = (2, 2, 3, 3, 3)
    """In each stage."""
    head_width: int = 4096
    """Of the two layers that VGG has after its trunk. For segmentation."""
    head_kernel: int = 7
    """The side of the first one's kernel."""
    normalise: bool = False
    """Whether group norms follow the convolutions."""
    working_pixels: int = 320 * 240
    """Pictures are resized to about this."""

    def __post_init__(self) -> None:
        sizes = (*self.widths, *self.convolutions, self.head_width, self.head_kernel)
        if not len(self.widths) == len(self.convolutions) == 5 or min(sizes) < 1 or any(w % 4 for w in self.widths):
            raise InputError("widths and convolutions must be five positive numbers each, the widths multiples of 4")
        require_range("working_pixels", self.working_pixels, *_WORKING_PIXELS_RANGE)

    @property
    def stride(self) -> int:
        """The trunk pools four times."""
        return 16


AnyNetworkConfig = NetworkConfig | ColorNetworkConfig


def network_config(fields: dict[str, Any]) -> AnyNetworkConfig:
    """From JSON. Only the colour-only networks have a task, and only since format 3 is there a depth error."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    if "task" in values:
        return ColorNetworkConfig(**values)
    values.setdefault("depth_error", False)
    return NetworkConfig(**values)
