import jax
import numpy as np
import pytest

from sphere_normals.geometry import bands


@pytest.mark.parametrize(("height", "coarse_height"), [(24, 12), (37, 5), (29, 29), (3, 2), (7, 20)])
@pytest.mark.parametrize("band_pixels", [1, 40, 10**6])
def test_bands_join_to_the_whole_picture(monkeypatch, height, coarse_height, band_pixels):
    monkeypatch.setattr(bands, "_BAND_PIXELS", band_pixels)
    random, step = np.random.default_rng(0), coarse_height / height
    coarse, fine = (random.random((2, rows, 6), np.float32) for rows in (coarse_height, height))

    def work(coarse, fine, rows):
        return fine + sum(bands.take_rows(coarse, taps.place) * taps.share[:, None] for taps in rows)

    places = (np.arange(height) + 0.5) * step - 0.5
    expected = fine + np.apply_along_axis(lambda line: np.interp(places, range(coarse_height), line), 1, coarse)
    np.testing.assert_allclose(jax.jit(lambda *x: bands.in_bands(work, *x, step))(coarse, fine), expected, atol=1e-5)


@pytest.mark.parametrize("size", [(5, 7), (15, 21), (13, 9), (2, 3)])
def test_nearest_resizing_takes_the_pixel_under_each_centre(size):
    image = jax.numpy.arange(70.0).reshape(2, 5, 7)
    np.testing.assert_array_equal(bands.take_nearest(image, *size), jax.image.resize(image, (2, *size), "nearest"))
