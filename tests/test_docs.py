import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import data_prep.command
import sphere_normals as sn
from sphere_normals.cli import capture_commands, research_commands
from sphere_normals.cli.main import main
from tests import layouts
from tests.probe import corner

DOCS = Path(__file__).parents[1] / "docs"
README = DOCS.parent / "README.md"


def run_snippet(page, **names):
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1], names)
    return names


def test_the_snippet_for_captures_runs(here):
    layouts.frame_folder(Path("scan"))
    assert run_snippet("usage.md")["normal_map"].dtype == np.uint16
    assert all(Path(name).exists() for name in ("0.ply", "0.glb", "out/dn_splatter/transforms.json"))


def test_the_snippet_for_reconstruction_runs(here):
    layouts.frame_folder(Path("scan"))
    assert len(run_snippet("reconstruction.md")["scene"].mesh.triangles)
    assert Path("scene.glb").exists() and Path("path.txt").exists()


def test_the_twins_snippet_runs(predictor):
    color, depth, matrix, normals = (torch.tensor(array)[None] for array in corner(64, 48))
    given = {"color": color, "depth": depth, "K": matrix, "target_depth": depth, "target_normals": normals}
    assert run_snippet("training.md", sn=sn, predictor=predictor, **given)[
        "twin"
    ].depth_head.mixing.project.weight.grad.any()


def documented_commands(*pages):
    """Each as the arguments of `sphere-normals`, or with `data_prep` first."""
    launchers = {"sphere-normals": [], "python -m data_prep": ["data_prep"]}
    launchers |= {f"python {name}.py": [name] for name in ("train", "evaluate")}
    blocks = (block for page in pages for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    lines = [line for block in blocks for line in block.splitlines()]
    return [
        words + shlex.split(line.removeprefix(start), comments=True)
        for line in lines
        for start, words in launchers.items()
        if line.startswith(f"{start} ")
    ]


def test_the_readmes_commands_run(here):
    layouts.frame_folder(Path("CAPTURE"))
    color, depth, matrix, _ = corner()
    Image.fromarray(color).save("color.jpg")
    Image.fromarray(np.uint16(1000 * depth)).save("depth.png")
    np.savetxt("K.txt", matrix)
    assert [main(words) for words in documented_commands(README)] == [0, 0, 0]
    assert Path("scene.glb").exists()
    assert Path("out/normals/color.npy").exists() and Path("scan/points/0.ply").exists()


@pytest.mark.parametrize("words", documented_commands(*sorted(DOCS.glob("*.md"))), ids=" ".join)
def test_every_documented_command_is_understood(words, monkeypatch):
    class Understood(Exception):
        pass

    def stop(*_):
        raise Understood

    for module in (capture_commands, research_commands, data_prep.command):
        monkeypatch.setattr(module, "start_jax", stop)
    with pytest.raises(Understood):
        data_prep.command.main(words[1:]) if words[0] == "data_prep" else main(words)


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
