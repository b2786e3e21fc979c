import cv2
import numpy as np
import pytest
from PIL import Image

from sphere_normals import InputError
from sphere_normals.io.frames import FrameFiles, list_frames, read_frame
from sphere_normals.io.images import as_millimetres, read_color, write_png
from sphere_normals.io.intrinsics import read_matrix, write_matrix
from tests.probe import corner

COLOR, DEPTH, K, _ = corner()
MATRIX = [[525.5, 0, 319.5], [0, 526, 239.5], [0, 0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "525.5 0 319.5\n0 526 239.5\n0 0 1\n",
        "\ufeff# K\r\n525.5,0,319.5\r\n0,526,239.5\r\n\r\n0,0,1",
        "525.5 0 319.5 0\n0 526 239.5 0\n0 0 1 0\n0 0 0 1",
        "5.255e2; 526; 319.5; 239.5",
        "[[525.5, 0, 0], [0, 526, 0], [319.5, 239.5, 1]]",
    ],
)
def test_each_form_of_intrinsics_gives_the_same_matrix(tmp_path, text):
    (tmp_path / "k.txt").write_text(text, "utf-8", newline="")
    np.testing.assert_array_equal(read_matrix(tmp_path / "k.txt"), MATRIX)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "0 numbers"), (b"1 2 3", "3 numbers"), (b"fx 525", "line 1 has 'fx'"), (b"\xff\xfe5", "utf-8"),
     (b"525,5 526 319,5 239,5", "decimal commas")],
)  # fmt: skip
def test_unclear_intrinsics_are_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "k.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"k.txt.*{message}"):
        read_matrix(tmp_path / "k.txt")


@pytest.mark.parametrize(
    ("name", "units"), [("d.png", 1000), ("d.PNG", 5000), ("d.pgm", 1000), ("d.tiff", 1), ("d.pfm", 1), ("d.npy", 1)]
)
def test_each_form_of_depth_gives_metres(tmp_path, name, units):
    stored = DEPTH if units == 1 else np.round(DEPTH * units).astype(np.uint16)
    (np.save if name.endswith("npy") else cv2.imwrite)(str(tmp_path / name), stored)
    frame = read_frame(FrameFiles(None, tmp_path / name, None), units if units == 5000 else None)
    np.testing.assert_allclose(frame.depth, DEPTH, atol=6e-4)
    assert "field of view" in frame.assumed[-1]


def test_an_implausible_unit_stops_with_the_likely_ones(tmp_path):
    np.save(tmp_path / "d.npy", 1000 * DEPTH)
    with pytest.raises(InputError, match="--units-per-metre, likely 1000"):
        read_frame(FrameFiles(None, tmp_path / "d.npy", None))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_leaves_the_stored_grid(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOR).save(tmp_path / "c.jpg", exif=exif)
    assert np.abs(read_color(tmp_path / "c.jpg").astype(int) - COLOR).mean() < 3


def test_deep_and_transparent_colour_is_rgb(tmp_path):
    write_png(tmp_path / "deep.png", COLOR.astype(np.uint16) * 257)
    Image.fromarray(COLOR).convert("RGBA").save(tmp_path / "alpha.png")
    for name in ("deep.png", "alpha.png"):
        np.testing.assert_array_equal(read_color(tmp_path / name), COLOR)


def test_intrinsics_may_be_for_either_image(tmp_path):
    large, files = corner(640, 480), FrameFiles(*(tmp_path / name for name in ("c.png", "d.png", "k.txt")))
    write_png(files.color, large.color)
    write_png(files.depth, as_millimetres(DEPTH))
    for matrix in (K, large.matrix):
        write_matrix(files.intrinsics, matrix)
        np.testing.assert_allclose(read_frame(files).camera.matrix, large.matrix, atol=1e-3)
    write_matrix(files.intrinsics, corner(1280, 960).matrix)
    with pytest.raises(InputError, match="not 640"):
        read_frame(files)


def test_frames_pair_by_name_in_counting_order(tmp_path):
    colors = [f"color/{name}" for name in ("10.JPG", "2.jpg", "3.jpg", ".DS_Store")]
    for name in colors + [f"depth/{stem}.png" for stem in ("10", "2", "._2", "4")]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    frames, faults = list_frames(tmp_path)
    assert [(files.color.name, files.depth.name) for files in frames] == [("2.jpg", "2.png"), ("10.JPG", "10.png")]
    assert len(faults) == 2 and "3.jpg" in faults[0] and "4.png" in faults[1]


def test_far_depth_does_not_wrap():
    np.testing.assert_array_equal(as_millimetres(np.array([[1.2346, 65.534, 70]])), [[1235, 65534, 0]])
