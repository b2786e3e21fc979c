import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sphere_normals as sn
from tests.probe import NORMALS, angle_deg, corner

COLOR, DEPTH, K, _ = corner()
MILLIMETRES = np.uint16(1000 * DEPTH)


@pytest.mark.usefixtures("here")
def test_the_snippets_run_in_turn_and_do_what_they_say():
    names = {"__name__": "__main__", "color": COLOR, "depth": MILLIMETRES, "K": K}
    names |= {"raw_depth": MILLIMETRES, "depth_camera": K, "color_from_depth": np.eye(4)}
    page = (Path(__file__).parents[1] / "docs" / "live.md").read_text("utf-8")
    for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(snippet, names)

    result = names["result"]
    np.testing.assert_allclose(np.nanmedian(names["points"][..., 2] / DEPTH), 1, atol=0.002)
    assert angle_deg(names["part"].normals, result.normals[names["window"]]).mean() < 2
    assert angle_deg(names["from_two_cameras"].normals, result.normals).mean() < 1
    np.testing.assert_array_equal(names["from_worker"].normals, result.normals)
    assert np.abs(NORMALS @ names["plane"][:3]).max() > 0.999

    turn = Rotation.from_rotvec([0.03, -0.04, 0.02]).as_matrix()
    turned = corner(rays=np.asarray(sn.Camera(K, 160, 120).rays().direction.stack()) @ turn.T)
    source = sn.to_open3d(sn.surface_of(names["predictor"](turned.color, turned.depth, turned.matrix), K))
    pose = names["target_from_source"](source, names["cloud"])
    np.testing.assert_allclose(pose[:3], turn @ np.eye(3, 4), atol=0.01)
