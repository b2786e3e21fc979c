import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from sphere_normals import InputError, ReadOptions, open_capture
from sphere_normals.io.conventions import encode_normals
from sphere_normals.io.images import as_millimetres, read_color, read_depth, read_normals, write_png
from tests.layouts import COLOR, DEPTH, NORMALS, K, depth_in, put, write_exr
from tests.probe import corner

_DEPTH_WRITERS = {
    "png": lambda path: cv2.imwrite(path, depth_in(1000)),
    "PNG": lambda path: cv2.imwrite(path, depth_in(1000)),
    "pgm": lambda path: cv2.imwrite(path, depth_in(1000)),
    "tif": lambda path: cv2.imwrite(path, depth_in(1000)),
    "tiff": lambda path: cv2.imwrite(path, DEPTH),
    "pfm": lambda path: cv2.imwrite(path, DEPTH),
    "npy": lambda path: np.save(path, DEPTH[None, ..., None].astype(">f8")),
    "npz": lambda path: np.savez(path, depth=DEPTH, other=K),
    "z.exr": lambda path: write_exr(path, Z=DEPTH, R=0 * DEPTH + 1),
    "rgb.exr": lambda path: write_exr(path, R=DEPTH, G=DEPTH, B=DEPTH),
    "red.exr": lambda path: write_exr(path, R=DEPTH, G=0 * DEPTH, B=0 * DEPTH),
}


@pytest.mark.parametrize("suffix", _DEPTH_WRITERS)
def test_each_form_of_depth_gives_metres(tmp_path, suffix):
    _DEPTH_WRITERS[suffix](tmp_path / f"d.{suffix}")
    (frame,) = open_capture(tmp_path / f"d.{suffix}", options=ReadOptions(fov=60))
    np.testing.assert_allclose(frame.depth, DEPTH, atol=6e-4)
    assert frame.color is None


@pytest.mark.parametrize("picture", [COLOR, COLOR[..., 0]])
def test_a_preview_is_no_depth(tmp_path, picture):
    with pytest.raises(InputError, match="is it a preview"):
        read_depth(put(tmp_path / "d.png", picture))


def test_files_that_claim_an_absurd_size_are_refused_unread(tmp_path):
    for side in (9000, 13000, 10**6):
        header = b"IHDR" + struct.pack(">2I5B", side, side, 16, 0, 0, 0, 0)
        whole = put(tmp_path / "d.png", depth_in(1000)).read_bytes()
        put(tmp_path / f"{side}.png", whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    put(tmp_path / "huge.pfm", b"Pf\n900000 900000\n-1\n0000")
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)})
    write_exr(tmp_path / "d.exr", Z=DEPTH)
    window = struct.pack("<4i", 0, 0, 159, 119)
    put(tmp_path / "huge.exr", (tmp_path / "d.exr").read_bytes().replace(window, struct.pack("<4i", 0, 0, 10**6, 119)))
    for name in ("9000.png", "13000.png", "1000000.png", "huge.pfm", "huge.npy", "huge.exr"):
        with pytest.raises(InputError, match=name):
            read_depth(tmp_path / name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_leaves_the_stored_grid(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOR).save(tmp_path / "c.jpg", exif=exif)
    assert np.abs(read_color(tmp_path / "c.jpg").astype(int) - COLOR).mean() < 3


def test_any_picture_or_array_is_rgb(tmp_path):
    write_png(tmp_path / "deep.png", COLOR.astype(np.uint16) * 257)
    Image.fromarray(COLOR).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(COLOR).quantize().save(tmp_path / "palette.png")
    np.save(tmp_path / "floats.npy", COLOR.transpose(2, 0, 1) / 255)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_color(path), COLOR)
    np.testing.assert_array_equal(read_color(put(tmp_path / "grey.png", COLOR[..., 0])), COLOR[..., [0, 0, 0]])


def test_intrinsics_may_be_for_either_image(tmp_path):
    files = put(tmp_path / "c.png", corner(640, 480).color), put(tmp_path / "d.png", depth_in(1000))
    for matrix in (K, corner(640, 480).matrix):
        (frame,) = open_capture(*files, options=ReadOptions(put(tmp_path / "k.txt", matrix)))
        np.testing.assert_allclose(frame.camera.matrix, corner(640, 480).matrix, atol=1e-3)


def test_normals_come_back_from_each_encoding(tmp_path):
    normals = NORMALS * (DEPTH < 2.9)[..., None]
    write_png(tmp_path / "8.png", encode_normals(normals, np.uint8))
    write_png(tmp_path / "16.png", encode_normals(normals))
    np.save(tmp_path / "plain.npy", normals)
    np.save(tmp_path / "monosdf.npy", (normals.transpose(2, 0, 1) + 1) / 2)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_normals(path), normals, atol=5e-3 if path.stem == "8" else 2e-5)


def test_far_depth_does_not_wrap():
    np.testing.assert_array_equal(as_millimetres(np.array([[1.2346, 65.534, 70]])), [[1235, 65534, 0]])
