import io
import json

import cv2
import numpy as np
import pytest
import scipy.io

from sphere_normals import InputError
from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.geometry.sizes import Size
from tests.captures.damage import ROUNDS, assert_some_read_and_some_refused, damaged_text
from tests.captures.recordings import kinect_calibration

K = np.array([[525.5, 0, 319.25], [0, 526, 239.75], [0, 0, 1]])
FLAT, LENS = K.ravel().tolist(), [0.1, -0.2, 0.001, 0.002, 0.05]
NAMED = {"fx": 525.5, "fy": 526, "cx": 319.25, "cy": 239.75}
RATIONAL = NAMED | {"distortion_model": "rational_polynomial"}


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def opencv(suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": K,
        "dist_coeffs": np.array([LENS]),
    }.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


FORMS = {
    "plain.txt": "525.5 0 319.25\n0 526 239.75\n0 0 1\n",
    "excel.csv": "\ufeff# K\r\n525.5,0,319.25\r\n0,526,239.75\r\n\r\n0,0,1",
    "four.txt": "525.5 0 319.25 0\n0 526 239.75 0\n0 0 1 0\n0 0 0 1",
    "row.txt": "5.255e2; 526; 319.25; 239.75",
    "transposed.txt": "array([[525.5, 0, 0], [0, 526, 0], [319.25, 239.75, 1]], dtype=float32)",
    "titled.txt": "Kitchen scan, take 2\nCamera matrix:\n525.5 0 319.25\n0 526 239.75\n0 0 1",
    "header.csv": "Our camera\nwidth,height,cx (px),cy (px),fx,fy\n640,480,319.25,239.75,525.5,526\n,,,,,\n",
    "keys.txt": "fx = 525.5, fy = 526\ncx: 319.25\ncy: 239.75\n",
    "sections.txt": "Depth camera\nfx 1\nfy 1\ncx 1\ncy 1\nColor camera\nfx 525.5\nfy 526\ncx 319.25\ncy 239.75",
    "viewer.csv": "Frame Info: \nType,Color\nFormat,RGB8\nFrame Number,7\nResolution x,640\nResolution y,480\n\n"
    "Intrinsic:,\nFx,525.5\nFy,526\nPPx,319.25\nPPy,239.75\nDistorsion,Inverse Brown Conrady\n",
    "normalised.txt": f"{525.5 / 640} {526 / 480} {319.75 / 640} {240.25 / 480}",
    "half.pincam": "320 240 262.75 263 159.375 119.625",
    "open3d.json": json.dumps({"width": 640, "height": 480, "intrinsic_matrix": K.T.ravel().tolist()}),
    "bop.json": json.dumps({"0": {"cam_K": FLAT, "depth_scale": 1.0}, "1": {"cam_K": FLAT, "depth_scale": 1.0}}),
    "arkit.json": json.dumps({"intrinsics": FLAT, "projectionMatrix": [1.5] * 16, "cameraPoseARFrame": [0.5] * 16}),
    "both.json": json.dumps({"depth_intrinsics": NAMED | {"fx": 380}, "color_intrinsics": NAMED}),
    "list.json": json.dumps(K.tolist()),
    "keys.yaml": "camera_name: 'D435'\nxres: 640  # Width\nyres: 480\nfx: 525.5\nfy: 526\ncx: 319.25\ncy: 239.75",
    "orbslam.yaml": "%YAML:1.0\n" + "".join(f"Camera.{key}: {value}\n" for key, value in NAMED.items()),
    "region.yaml": "width: 1280\nheight: 960\nK: [525.5, 0, 419.25, 0, 526, 289.75, 0, 0, 1]\n"
    "roi: {x_offset: 100, y_offset: 50, width: 640, height: 480}",
    "comment.txt": "# order: fx cx fy cy\n525.5 319.25 526 239.75",
    "prose.txt": "# K, from fx fy cx cy\n525.5 0 319.25\n0 526 239.75\n0 0 1",
    "german.csv": "cx;cy;fx;fy\r\n319,25;239,75;525,5;526\r\n",
    "powershell.txt": "525.5 526 319.25 239.75\r\n".encode("utf-16"),
    "ansi.yaml": "# Küche\nfx: 525.5\nfy: 526\ncx: 319.25\ncy: 239.75".encode("cp1252"),
    "log.txt": "".join(f"frame {n} fx 525.5 fy 526 cx 319.25 cy 239.75\n" for n in range(20)),
    "rows.csv": "frame,fx,fy,cx,cy\n0,525.5,526,319.25,239.75\n1,525.5,526,319.25,239.75",
    "colmap.txt": "# CAMERA_ID, MODEL, WIDTH, HEIGHT, PARAMS[]\n1 PINHOLE 1280 960 1051 1052 639.5 480.5",
    "only_p.yaml": f"width: 640\nheight: 480\nd: []\nk: {[0] * 9}\np: {np.pad(K, ((0, 0), (0, 1))).ravel().tolist()}",
    "nested.json": json.dumps(
        {"model": "D435", "resolution": {"width": 320, "height": 240}, "focalLength": {"x": 262.75, "y": 263}}
        | {"principalPoint": {"x": 159.375, "y": 119.625}}
    ),
    "k.npy": saved(lambda file: np.save(file, K)),
    "k.npz": saved(lambda file: np.savez(file, mtx=K, rvecs=np.ones((3, 3)))),
    "k.mat": saved(lambda file: scipy.io.savemat(file, {"my_calibration": K, "pose": np.eye(4)})),
    "toolbox.mat": saved(lambda file: scipy.io.savemat(file, {f"{k}_rgb": v for k, v in NAMED.items()} | {"fx_d": 5})),
    "matlab.mat": saved(
        lambda file: scipy.io.savemat(file, {"p": {"IntrinsicMatrix": K.T + np.outer((0, 0, 1), (1, 1, 0))}})
    ),
}
WITH_LENS = {
    "realsense.json": json.dumps(
        {"fx": 525.5, "fy": 526, "ppx": 319.25, "ppy": 239.75, "model": "distortion.brown_conrady", "coeffs": LENS}
    ),
    "ros1.yaml": f"header:\n  seq: 3\nheight: 480\nwidth: 640\ndistortion_model: plumb_bob\nD: {LENS}\nK: {FLAT}\n"
    f"R: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nP: {[500.0] * 12}\nroi: {{x_offset: 0, y_offset: 0, width: 0, height: 0}}\n---\n",
    "ros2.yaml": "width: 640\nheight: 480\n"
    + "".join(f"{k}:\n" + "".join(f"- {x}\n" for x in v) for k, v in (("d", LENS), ("k", FLAT))),
    "ost.yaml": f"image_width: 640\nimage_height: 480\ncamera_matrix: {{rows: 3, cols: 3, data: {FLAT}}}\n"
    f"distortion_coefficients: {{rows: 1, cols: 5, data: {LENS}}}",
    "terms.txt": "525.5 0 319.25\n0 526 239.75\n0 0 1\ndistortion 0.1 -0.2 0.001 0.002 0.05",
    "kalibr.yaml": "cam0:\n  camera_model: pinhole\n  intrinsics: [525.5, 526, 319.25, 239.75]\n"
    f"  distortion_model: radtan\n  distortion_coeffs: {LENS}\n  resolution: [640, 480]",
    "beside.json": json.dumps({"intrinsics": NAMED, "distortion_parameters": LENS}),
    "within.json": json.dumps(NAMED | {"distortion": dict(zip(("k1", "k2", "p1", "p2", "k3"), LENS, strict=True))}),
    "matlab.json": json.dumps(NAMED | {"RadialDistortion": [0.1, -0.2, 0.05], "TangentialDistortion": LENS[2:4]}),
    "cameras.txt": "1 FULL_OPENCV 640 480 525.5 526 319.75 240.25 0.1 -0.2 0.001 0.002 0.05 0 0 0",
    "opencv.yml": opencv(".yml"),
    "opencv.xml": opencv(".xml"),
    "opencv.json": opencv(".json"),
}
ALL = {name: text.encode() if isinstance(text, str) else text for name, text in (FORMS | WITH_LENS).items()}


def read(path, content):
    path.write_bytes(content)
    return choose_camera(read_cameras(path), "color").camera([Size(640, 480)]).resized(640, 480)


@pytest.mark.parametrize("name", ALL)
def test_each_form_gives_the_same_camera(tmp_path, name):
    camera = read(tmp_path / name, ALL[name])
    np.testing.assert_allclose(camera.matrix, K, atol=1e-3)
    assert np.allclose(camera.distortion[:5], LENS) if name in WITH_LENS else camera.distortion is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("k.txt", "", "0 numbers"),
        ("k.txt", "1 2 3", "3 numbers"),
        ("k.csv", "fx,fy,cx,cy\n525,,319,239", "4 columns, but 3 values"),
        ("k.yaml", "fx: 525\nfy:\ncx: 319\ncy: 239", "no number for fy"),
        ("k.txt", "0 0 0 0 0 0 0 0 0", "focal lengths"),
        ("k.txt", "525,5 526 319,5 239,5", "decimal commas"),
        ("k.txt", "fx: 525,5\nfy: 526\ncx: 319,5\ncy: 239,5", "decimal commas"),
        ("k.txt", "1050 1050 639.5 479.5", "about 1280 wide"),
        ("k.txt", "0.82 0.82 0.5 0.375", "normalised"),
        ("k.txt", "1280 720 900 900 640 360", "1280x720 cannot hold for an image of 640x480"),
        ("k.json", json.dumps({"left": NAMED, "right": NAMED | {"fx": 600}}), "several cameras"),
        ("k.json", json.dumps(NAMED | {"distortion_model": "equidistant", "D": LENS[:4]}), "equidistant"),
        ("k.json", json.dumps(NAMED | {"camera_model": "pinhole", "distortion_model": "fov", "D": [0.9]}), "'fov'"),
        ("k.json", json.dumps(NAMED | {"distortion_model": "my_own", "D": LENS}), "'my_own'"),
        ("k.json", json.dumps(RATIONAL | {"D": [0] * 13 + [0.1]}), "tilted sensor"),
        ("k.json", json.dumps(RATIONAL | {"D": [0.1] * 12}), "thin prism"),
        ("k.json", json.dumps(NAMED | dict.fromkeys(("k1", "k2", "k3", "k4"), 0.1)), "fisheye"),
        ("k.txt", "1 OPENCV_FISHEYE 640 480 525 525 320 240 0.1 0 0 0", "OPENCV_FISHEYE"),
        ("k.csv", "fx,fy,cx,cy,k1\n525,525,319,239,0.2-", "negative number"),
        ("k.csv", "fx,fy,cx,cy,k1\n525,525,319,239,n/a", "no number for k1"),
        ("k.json", json.dumps(NAMED | {"k1": "n/a"}), "no number for k1"),
        ("k.json", json.dumps(NAMED | {"D": [0.1, None, 0, 0]}), "other than numbers"),
        ("k.json", json.dumps(NAMED | {"fx": None, "D": LENS[:4]}), "no number for fx"),
        ("k.txt", "525 319.5 525 239.5", "another order"),
        ("k.txt", "319.5 239.5 525 525", "another order"),
        ("k.txt", "525 525 239.5 319.5", "turned"),
        ("k.txt", "fx 525 fy 525 cx 319 cy 239\nfx 600 fy 600 cx 319 cy 239", "several cameras"),
        ("k.csv", "fx,fy,cx,cy\n525,525,319,239\n600,600,319,239", "several cameras"),
        ("k.json", "[" * 100_000, "cannot be read"),
        ("k.yaml", "a: &0 [1]\n" + "".join(f"{n}: &{n + 1} [*{n}, *{n}]\n" for n in range(40)), "too many"),
        ("k.txt", "1 " * 10**6, "too large"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_what_is_unclear_or_impossible_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name, content.encode())


@pytest.mark.parametrize(("scale", "units"), [(0.001, 1000), (0.0001, 10000), (5000, 5000), (0.1, 10000), (1, 1000)])
def test_the_three_meanings_of_depth_scale(tmp_path, scale, units):
    (tmp_path / "k.json").write_text(json.dumps({"depth_scale": scale, "color": NAMED}))
    assert read_cameras(tmp_path / "k.json")[0].units_per_metre == pytest.approx(units)


def test_isaac_sim_has_square_pixels_whatever_the_vertical_aperture(tmp_path):
    record = {"cameraFocalLength": 24, "cameraAperture": [32, 15], "renderProductResolution": [640, 480]}
    camera = read(tmp_path / "k.json", json.dumps(record).encode())
    np.testing.assert_allclose(camera.matrix, [[480, 0, 319.5], [0, 480, 239.5], [0, 0, 1]])


def test_an_azure_kinects_mode_follows_from_the_images_size(tmp_path):
    (tmp_path / "k.json").write_text(json.dumps(kinect_calibration()))
    cameras = read_cameras(tmp_path / "k.json")
    for role, size, centre in (
        ("depth", Size(640, 576), (322.572, 339.692)),
        ("color", Size(2048, 1536), (1019.404, 773.644)),
    ):
        np.testing.assert_allclose(choose_camera(cameras, role, size).matrix[:2, 2], centre)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in ALL if not name.endswith((".mat", ".npz", ".npy"))])
def test_damaged_text_ends_in_a_clear_error_or_in_a_finite_camera(tmp_path, name):
    def is_read(content):
        camera = read(tmp_path / name, content)
        assert np.isfinite(camera.matrix).all() and (camera.matrix.diagonal() > 0).all()
        return True

    assert_some_read_and_some_refused(is_read, damaged_text(ALL[name], ROUNDS))
