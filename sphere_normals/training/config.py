"""Training options. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sphere_normals.errors import InputError, require_range
from sphere_normals.models.config import AnyNetworkConfig, NetworkConfig
from sphere_normals.synthetic.config import RenderConfig

NormalLoss = Literal["tempered", "paper"]


@dataclass(frozen=True)
class TrainConfig:
    network: AnyNetworkConfig = NetworkConfig()
    render: RenderConfig = RenderConfig("training", 320, 240, views=4, halls=0.3, close_ups=0.3, any_roll=0.2)
    data: Path | None = None
    """A data set from data_prep or a labelled frame folder, instead of rendered rooms."""
    split: str | None = None
    """Of the data set. By default its only one, or train."""
    validation_data: Path | None = None
    """By default other rooms, or the data set's split named validation."""
    steps: int = 20_000
    """The step to stop at."""
    decay_steps: int = 6000
    """The rate falls linearly to 0 over this many last steps. Use 0 for a leg that will be continued."""
    drop_every: int = 0
    """If not 0, the rate drops to a tenth after each this many steps."""
    learning_rate: float = 2e-3
    warmup_steps: int = 100
    weight_decay: float = 0.05
    optimizer: Literal["muon", "rmsprop", "sgd"] = "muon"
    normal_loss: NormalLoss = "tempered"
    """For the RGB-D network: ours, or L1 on the head's own outputs, which for angles is the wrap-aware loss."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of the features. Parameters, geometry and losses are always float32."""
    batch_size: int = 8
    """Over all devices of all hosts."""
    crop: int = 192
    """The side of an example, in pixels. With 0, examples have the renderer's width and height."""
    rooms: int = 4000
    """On a CPU, how many rooms to render once and reuse. With 0, rooms are rendered as on accelerators."""
    examples_a_room: int = 1
    """On accelerators, how many examples each new room gives, through other cameras."""
    seed: int = 0
    start_from: Path | None = None
    """Weights to go on from: a file, fast or sharp. Parts that they lack start anew, and no example repeats."""
    backbone: Path | None = None
    """For sharp: a folder with DINOv2-small's model.safetensors, instead of the download."""
    imagenet: str | None = None
    """Else, for a VGG of full size: ImageNet weights to start from, as a Hugging Face name or a folder."""
    save_every: int = 500
    """Steps between checkpoints, each with a validation."""
    validation_examples: int = 32

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "examples_a_room", "save_every"):
            require_range(name, getattr(self, name), 1, 10**8)
        for name in ("decay_steps", "drop_every", "warmup_steps", "rooms", "seed", "learning_rate", "weight_decay"):
            require_range(name, getattr(self, name), 0, 2**31 - 1)
        require_range("validation_examples", self.validation_examples, 0, 4096)
        if self.crop:
            largest = 2048 if self.data else min(self.render.width, self.render.height)
            require_range("crop", self.crop, self.network.stride, largest)
        if any(side % self.network.stride for side in self.shape):
            raise InputError(f"an example's sides must be multiples of {self.network.stride}, not {self.shape}")

    @property
    def shape(self) -> tuple[int, int]:
        """An example's height and width."""
        return (self.crop, self.crop) if self.crop else (self.render.height, self.render.width)
