import numpy as np
import pytest

from sphere_normals import InputError, ReadOptions, open_capture
from tests.captures.scene import CAMERA
from tests.layouts import DEPTH, K, depth_in, put, write_exr


def read(path, **options):
    return open_capture(path, options=ReadOptions(put(path.with_name("K.txt"), K), **options))[0].depth


@pytest.mark.parametrize("units", [1000, 4000, 5000, 10000])
def test_the_unit_can_be_told(tmp_path, units):
    np.testing.assert_allclose(read(put(tmp_path / "d.png", depth_in(units)), units_per_metre=units), DEPTH, atol=6e-4)


@pytest.mark.parametrize(("stored", "offer"), [(1000 * DEPTH, "1000 gives 3 m"), (np.round(20 * DEPTH), "100 gives")])
def test_an_implausible_unit_stops_with_what_others_would_give(tmp_path, stored, offer):
    with pytest.raises(InputError, match=f"--units-per-metre .*{offer}"):
        read(put(tmp_path / "d.npy", stored))


def test_floats_may_be_metres_outdoors(tmp_path):
    np.testing.assert_allclose(read(put(tmp_path / "d.npy", 25 * DEPTH)), 25 * DEPTH)


@pytest.mark.parametrize("background", [np.float32(1e10), np.float16(65504), np.float32("inf")])
def test_a_renderers_background_is_a_hole_however_much_it_covers(tmp_path, background):
    depth = DEPTH.astype(background.dtype)
    write_exr(tmp_path / "d.exr", Z=np.where(depth < 1.6, depth, background))
    np.testing.assert_array_equal(read(tmp_path / "d.exr"), depth * (depth < 1.6))


@pytest.mark.parametrize(("name", "encoding"), [("distance_to_camera_3.npy", "auto"), ("d.npy", "ray-length")])
def test_lengths_along_the_rays_become_z(tmp_path, name, encoding):
    lengths = DEPTH * np.linalg.norm(CAMERA.rays().direction.stack(), axis=-1)
    np.testing.assert_allclose(read(put(tmp_path / name, lengths), depth_encoding=encoding), DEPTH, rtol=1e-5)
