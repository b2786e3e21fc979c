import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sphere_normals.geometry.sizes import Size, padded_sizes


@pytest.mark.parametrize("size", [(640, 480), (480, 640), (848, 480), (1280, 720), (256, 192), (640, 576), (512, 424)])
def test_a_cameras_own_size_is_not_padded(size):
    assert padded_sizes(Size(*size), Size(*size)) == (size, size)


@pytest.mark.parametrize(("whole", "ratio", "most"), [((640, 480), 1, 2), ((640, 480), 2, 2), ((1280, 720), 1, 5)])
def test_all_crops_of_a_frame_share_a_few_sizes(whole, ratio, most):
    crops = (Size(*sides) for sides in itertools.product(*(range(61, side, 22) for side in whole)))
    assert len({padded_sizes(crop, Size(crop.width // ratio, crop.height // ratio)) for crop in crops}) == most


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0.3, 8))
def test_padding_holds_both_images_and_keeps_them_aligned_to_a_pixel(width, height, ratio):
    frame, depth = Size(width, height), Size(max(round(width / ratio), 1), max(round(height / ratio), 1))
    padded, padded_depth = padded_sizes(frame, depth)
    assert padded.holds(frame) and padded_depth.holds(depth)
    for side, depth_side, padded_side, padded_depth_side in zip(frame, depth, padded, padded_depth, strict=True):
        scale = padded_side / padded_depth_side
        assert abs(scale * depth_side - side) <= max(scale, 1)
