import re
from pathlib import Path

import numpy as np
import torch

import sphere_normals as sn
from tests import layouts
from tests.probe import corner

DOCS = Path(__file__).parents[1] / "docs"


def run_snippet(page, **names):
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1], names)
    return names


def test_the_snippet_for_captures_runs(here):
    layouts.frame_folder(Path("scan"))
    assert run_snippet("usage.md")["normal_map"].dtype == np.uint16
    assert all(Path(name).exists() for name in ("0.ply", "0.glb", "out/dn_splatter/transforms.json"))


def test_the_twins_snippet_runs(predictor):
    color, depth, matrix, normals = (torch.tensor(array)[None] for array in corner(64, 48))
    given = {"color": color, "depth": depth, "K": matrix, "target_depth": depth, "target_normals": normals}
    assert run_snippet("training.md", sn=sn, predictor=predictor, **given)[
        "twin"
    ].depth_head.mixing.project.weight.grad.any()
