"""The renderer's rooms."""

import functools
import itertools
from dataclasses import dataclass

import jax
from tyro.conf import OmitArgPrefixes

from data_prep.builder import BuildOptions, FrameBuilder, Job
from sphere_normals.data.labelled import EXACT, LabelledFrame
from sphere_normals.errors import require_range
from sphere_normals.synthetic.config import RenderConfig, SensorKind
from sphere_normals.synthetic.dataset import labelled_frame
from sphere_normals.synthetic.render import room_key


@dataclass(frozen=True)
class SyntheticOptions(BuildOptions):
    """Rendered rooms through simulated depth cameras: the frames that `sphere-normals render` writes."""

    count: int = 100
    """Frames in the split named train."""
    validation: int = 0
    """Further frames, for a split of that name."""
    test: int = 0
    """Likewise."""
    render: OmitArgPrefixes[RenderConfig] = RenderConfig("training", 320, 240)
    seed: int = 1
    """The bundled weights learned from the rooms of seeds 0, 2, 5, 6, 8 and 9."""
    sensor: SensorKind | None = None
    """By default each frame draws one."""


class Synthetic(FrameBuilder):
    Options = SyntheticOptions

    def jobs(self) -> dict[str, list[Job]]:
        options = self.options
        numbers = itertools.count()
        counts = {"train": options.count, "validation": options.validation, "test": options.test}
        for name, count in counts.items():
            require_range(f"the number of frames in {name}", count, 0, 10**7)
        require_range("seed", options.seed, 0, 2**31 - 1)
        compiled = labelled_frame.lower(room_key(0, 0), options.render, options.sensor).compile()

        def read(index: int) -> LabelledFrame:
            return LabelledFrame(f"{index:06}", jax.device_get(compiled(room_key(options.seed, index))), EXACT)

        return {
            name: [functools.partial(read, index) for index in itertools.islice(numbers, count)]
            for name, count in counts.items()
            if count
        }
