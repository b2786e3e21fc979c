"""The 40 classes of NYUv2, and the mapping to them from the 84 classes of the PBRS supplement's table 3."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

# A class's label is its index here.
CLASSES = (
    "unlabelled", "wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf",
    "picture", "counter", "blinds", "desk", "shelves", "curtain", "dresser", "pillow", "mirror", "floor mat",
    "clothes", "ceiling", "books", "refrigerator", "television", "paper", "towel", "shower curtain", "box",
    "whiteboard", "person", "night stand", "toilet", "sink", "lamp", "bathtub", "bag", "otherstructure",
    "otherfurniture", "otherprop",
)  # fmt: skip
LABELS = {name: label for label, name in enumerate(CLASSES)}
BACKGROUND = (LABELS["wall"], LABELS["floor"], LABELS["ceiling"])

_PBRS_CLASSES = {  # Spelled as in the table.
    "bathtub": "bathtub",
    "bed": "baby_bed bunker_bed double_bed single_bed",
    "bookshelf": "bookshelf",
    "cabinet": "closets_wardrobes_cabinets hanging_kitchen_cabinet kitchen_cabinet shoes_cabinet tv_bench",
    "chair": "armchair bench_chair chair office_chairs outdoor_rest",
    "clothes": "cloth",
    "curtain": "curtain",
    "desk": "desk workplace",
    "door": "arch door",
    "dresser": "dresser",
    "floor mat": "rug",
    "lamp": "candel chandelier floor_lamps outdoor_lamp table_lamp wall_lamp",
    "mirror": "mirror",
    "night stand": "stand",
    "otherfurniture": "bar trash_can",
    "otherprop": "ac bathroom_stuff car clock fan fences_gate figurines gym hangers heater household_appliance idk "
    "kitchen_appliance kitchen_set kitchenware mailbox music ottoman outdoor_spring pets pillow plants pool "
    "recreation safe shoes switch toys tripole vases",
    "otherstructure": "fireplaces partitions stair",
    "person": "people",
    "picture": "paintings",
    "refrigerator": "fridges",
    "shelves": "shelves",
    "shower curtain": "shower",
    "sink": "wash_basins",
    "sofa": "sofa",
    "table": "coffee_table dinning_table dressing_table table_and_chair",
    "television": "computer tv",
    "toilet": "toilet",
    "wall": "column",
    "whiteboard": "whiteboard",
    "window": "windows",
}
LABEL_FROM_PBRS_CLASS = {name: LABELS[ours] for ours, theirs in _PBRS_CLASSES.items() for name in theirs.split()}


def is_object(labels: Int[Array, "..."]) -> Bool[Array, "..."]:
    return ~jnp.isin(labels, jnp.array((0, *BACKGROUND)))


def boundaries(instances: Int[Array | np.ndarray, "h w"]) -> Bool[Array, "h w"]:
    """True where the next pixel to the right or below shows another instance."""
    padded = jnp.pad(instances, ((0, 1), (0, 1)), "edge")
    return (instances != padded[:-1, 1:]) | (instances != padded[1:, :-1])
