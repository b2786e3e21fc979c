"""The probe scene, saved as cameras, apps and data sets save their frames. Each writer returns the path to open."""

import json
import struct
import zipfile
import zlib

import cv2
import lzfse
import numpy as np
import OpenEXR
from scipy.spatial.transform import Rotation

from sphere_normals.io.conventions import encode_normals
from sphere_normals.io.images import encode_image, write_png
from tests.probe import corner

COLOR, DEPTH, K, NORMALS = corner()
(FX, _, CX), (_, FY, CY), _ = K.tolist()
K4 = np.block([[K, np.zeros((3, 1))], [np.zeros(3), 1]])
TURN = Rotation.from_rotvec((0.3, -0.5, 0.2))
POSE = np.block([[TURN.as_matrix(), np.array([[0.4], [-0.2], [1.5]])], [np.zeros(3), 1]])  # World from camera.
OPENGL_POSE = POSE * [1, -1, -1, 1]
POSE_ROW = [*POSE[:3, 3], *TURN.as_quat()]
LEVELS = np.full(DEPTH.shape, 2, np.uint8)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray) and path.suffix in (".png", ".jpg", ".pgm"):
        content = encode_image(content, path.suffix)
    elif path.suffix == ".npy" and not isinstance(content, bytes):
        np.save(path, content)
        return path
    elif isinstance(content, np.ndarray):
        content = "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(content))
    elif isinstance(content, dict):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def depth_in(units, depth=DEPTH):
    return np.round(units * depth).astype(np.uint16)


def write_exr(path, **channels):
    path.parent.mkdir(parents=True, exist_ok=True)
    OpenEXR.File({}, channels).write(str(path))


def frame_folder(root, stems=("0", "1"), labelled=False):
    put(root / "intrinsics.txt", K)
    for stem in stems:
        put(root / "color" / f"{stem}.png", COLOR)
        put(root / "depth" / f"{stem}.png", depth_in(1000))
        put(root / "pose" / f"{stem}.txt", POSE)
        if labelled:
            walls = np.abs(NORMALS).argmax(-1).astype(np.uint8)
            write_png(root / "target_normals" / f"{stem}.png", encode_normals(NORMALS))
            put(root / "target_depth" / f"{stem}.png", depth_in(1000))
            put(root / "labels" / f"{stem}.png", np.array([5, 2, 1], np.uint8)[walls])  # A chair, the floor, a wall.
            put(root / "instances" / f"{stem}.png", walls + 1)
    return root


def other_names(root):
    put(
        root / "camera_info.json",
        {"width": 160, "height": 120, "fx": FX, "fy": FY, "ppx": CX, "ppy": CY, "depth_scale": 0.00025},
    )
    put(root / "cam_poses.txt", np.array([[10.5, *POSE_ROW]] * 2))
    for number in (0, 1):
        put(root / "RGB images é" / f"{number:04}_rgb_raw.jpg", COLOR)
        put(root / "depth_imgs" / f"{number:04}_depth_raw.png", depth_in(4000))
        put(root / "depth_vis" / f"{number:04}.png", COLOR)
    return root


def one_folder(root):
    put(root / "K.txt", K)
    put(root / "traj.txt", np.array([POSE.ravel()] * 2))
    for number in (0, 1):
        put(root / f"frame{number:06}.jpg", COLOR)
        put(root / f"depth{number:06}.png", depth_in(1000))
    return root


def tum(root):
    times = {
        "rgb": (1305031102.175, 1305031102.211, 1305031103.0),
        "depth": (1305031101.0, 1305031102.16, 1305031102.226),
    }
    for kind, image in (("rgb", COLOR), ("depth", depth_in(5000))):
        put(
            root / f"{kind}.txt",
            "# timestamp filename\n" + "".join(f"{t:.6f} {kind}/{t:.6f}.png\n" for t in times[kind]),
        )
        for time in times[kind]:
            put(root / kind / f"{time:.6f}.png", image * np.uint8(time > 1305031102))
    put(root / "groundtruth.txt", np.array([[time + 0.004, *POSE_ROW] for time in times["rgb"]]))
    put(root / "intrinsics.txt", K)
    return root


def sens_bytes(poses=(POSE, POSE)):
    color, depth = encode_image(COLOR, ".jpg"), zlib.compress(depth_in(1000).tobytes())
    matrices = np.array([K4, np.eye(4)] * 2, "<f4").tobytes()
    header = (
        struct.pack("<IQ5s", 4, 5, b"probe")
        + matrices
        + struct.pack("<2i4IfQ", 2, 1, 160, 120, 160, 120, 1000, len(poses))
    )
    frames = (
        np.array(p, "<f4").tobytes() + struct.pack("<4Q", 0, 0, len(color), len(depth)) + color + depth for p in poses
    )
    return header + b"".join(frames) + struct.pack("<Q", 0)


def sens(root):
    return put(root / "scene0000_00.sens", sens_bytes())


def scannet_python(root):
    (frame_folder(root) / "intrinsics.txt").unlink()
    put(root / "intrinsic" / "intrinsic_color.txt", np.pad(corner(640, 480).matrix, (0, 1)))  # Images were shrunk.
    return root


def scannet_cpp(root):
    numbers = " ".join(map(str, K4.ravel()))
    lines = [
        "versionNumber = 4",
        "sensorName = StructureSensor",
        "colorWidth = 160",
        "colorHeight = 120",
        "depthWidth = 160",
    ]
    lines += ["depthHeight = 120", "depthShift = 1000", f"calibrationColorIntrinsic = {numbers}"]
    lines += [
        "calibrationColorExtrinsic = " + " ".join(map(str, np.eye(4).ravel())),
        f"calibrationDepthIntrinsic = {numbers}",
    ]
    put(root / "_info.txt", "".join(f"m_{line}\n" for line in lines))
    for number in (0, 1):
        for end, content in (("color.jpg", COLOR), ("depth.pgm", depth_in(1000)), ("pose.txt", POSE)):
            put(root / f"frame-{number:06}.{end}", content)
    return root


def three_d_match(root):
    put(root / "camera-intrinsics.txt", K)
    for number in (0, 1):
        for end, content in (("color.png", COLOR), ("depth.png", depth_in(1000)), ("pose.txt", POSE)):
            put(root / "seq-01" / f"frame-{number:06}.{end}", content)
    return root / "seq-01"


def sun_rgbd(root):
    millimetres = depth_in(1000)
    put(root / "image" / "0000103.jpg", COLOR)
    put(root / "depth" / "0000099.png", (millimetres << 3) | (millimetres >> 13))
    put(root / "intrinsics.txt", K.ravel())
    put(root / "scene.txt", "office")
    return root


def bop(root):
    inverse = np.linalg.inv(POSE)
    entry = {"cam_K": K.ravel().tolist(), "depth_scale": 0.1}
    entry |= {"cam_R_w2c": inverse[:3, :3].ravel().tolist(), "cam_t_w2c": (1000 * inverse[:3, 3]).tolist()}
    put(root / "scene_camera.json", {"0": entry, "12": entry})
    for number in (0, 12):
        put(root / "rgb" / f"{number:06}.png", COLOR)
        put(root / "depth" / f"{number:06}.png", depth_in(10000))
    return root


def arkit_scenes(root):
    inverse = np.linalg.inv(POSE)
    put(
        root / "lowres_wide.traj",
        np.array([[t, *TURN.inv().as_rotvec(), *inverse[:3, 3]] for t in (305.3772, 305.394)]),
    )
    put(root / "lowres_depth" / "41069021_305.360.png", depth_in(1000))
    for time in (305.377, 305.394):
        for asset, image in (("lowres_wide", COLOR), ("lowres_depth", depth_in(1000)), ("confidence", LEVELS)):
            put(root / asset / f"41069021_{time}.png", image)
        put(root / "lowres_wide_intrinsics" / f"41069021_{time + 0.001:.3f}.pincam", f"160 120 {FX} {FY} {CX} {CY}")
    return root


def stray_scanner(root, pictures=(COLOR, COLOR)):
    put(root / "camera_matrix.csv", "\n".join(", ".join(map(str, row)) for row in K))
    rows = [", ".join(map(str, (0.1 * n, f"{n:06}", *POSE_ROW))) for n in range(len(pictures))]
    put(root / "odometry.csv", "\n".join(["timestamp, frame, x, y, z, qx, qy, qz, qw", *rows]))
    video = cv2.VideoWriter(str(root / "rgb.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 30, (160, 120))
    for number, picture in enumerate(pictures):
        video.write(np.ascontiguousarray(picture[..., ::-1]))
        put(root / "depth" / f"{number:06}.png", depth_in(1000))
        put(root / "confidence" / f"{number:06}.png", LEVELS)
    video.release()
    return root


_RECORD3D = {"w": 160, "h": 120, "K": K.T.ravel().tolist()}
_RECORD3D["poses"] = [[*Rotation.from_matrix(OPENGL_POSE[:3, :3]).as_quat(), *POSE[:3, 3]]] * 2


def record3d(root):
    root.mkdir(exist_ok=True)
    with zipfile.ZipFile(root / "scan.r3d", "w") as archive:
        archive.writestr("metadata", json.dumps(_RECORD3D))
        for number in (0, 1):
            archive.writestr(f"rgbd/{number}.jpg", encode_image(COLOR, ".jpg"))
            archive.writestr(f"rgbd/{number}.depth", lzfse.compress(DEPTH.tobytes()))
            archive.writestr(f"rgbd/{number}.conf", lzfse.compress(LEVELS.tobytes()))
    return root / "scan.r3d"


def record3d_unpacked(root):
    with zipfile.ZipFile(record3d(root)) as archive:
        archive.extractall(root / "scan")
    return root / "scan"


def record3d_exr(root):
    put(root / "metadata.json", _RECORD3D)
    for number in (0, 1):
        put(root / "rgb" / f"{number}.jpg", COLOR)
        write_exr(root / "depth" / f"{number}.exr", R=DEPTH)
    return root


def scanner_app(root, levels=LEVELS):
    record = {"intrinsics": K.ravel().tolist(), "cameraPoseARFrame": OPENGL_POSE.ravel().tolist(), "frame_index": 0}
    for number in (0, 1, 6):
        put(root / f"frame_{number:05}.json", record | {"projectionMatrix": np.diag([1.5, 2, -1, 0]).ravel().tolist()})
        put(root / f"depth_{number:05}.png", depth_in(1000))
        put(root / f"conf_{number:05}.png", levels)
    for number in (0, 6):
        put(root / f"frame_{number:05}.jpg", COLOR)
    return root


def nerfstudio(root):
    frames = [{"file_path": f"./images/{n}.jpg", "depth_file_path": f"z/{n}.png", "fl_x": FX} for n in (0, 1)]
    shared = {"w": 160, "h": 120, "fl_x": 1, "fl_y": FY, "cx": CX + 0.5, "cy": CY + 0.5, "camera_model": "OPENCV"}
    put(
        root / "transforms.json",
        shared | {"frames": [one | {"transform_matrix": OPENGL_POSE.tolist()} for one in frames]},
    )
    for number in (0, 1):
        put(root / "images" / f"{number}.jpg", COLOR)
        put(root / "z" / f"{number}.png", depth_in(1000))
    return root


def polycam(root):
    record = {"width": 160, "height": 120, "fx": FX, "fy": FY, "cx": CX, "cy": CY, "blur_score": 80.5}
    record |= {f"t_{row}{column}": OPENGL_POSE[row, column] for row, column in np.ndindex(3, 4)}
    for time in (7100000, 7500000, 7900000):
        put(root / "keyframes" / "images" / f"{time}.jpg", 0 * COLOR)
        put(root / "keyframes" / "cameras" / f"{time}.json", record | {"fx": 99, "t_03": 9})
        put(root / "keyframes" / "depth" / f"{time}.png", depth_in(1000))
        put(root / "keyframes" / "confidence" / f"{time}.png", LEVELS // 2 * 127)
    for time in (7100000, 7900000):
        put(root / "keyframes" / "corrected_images" / f"{time}.jpg", COLOR)
        put(root / "keyframes" / "corrected_cameras" / f"{time}.json", record)
    return root


def replica(root):
    camera = {"w": 160, "h": 120, "fx": FX, "fy": FY, "cx": CX, "cy": CY, "scale": 6553.5}
    put(root / "cam_params.json", {"camera": camera})
    put(root / "office0" / "traj.txt", np.array([POSE.ravel()] * 2))
    for number in (0, 1):
        put(root / "office0" / "results" / f"frame{number:06}.jpg", COLOR)
        put(root / "office0" / "results" / f"depth{number:06}.png", depth_in(6553.5))
    return root / "office0"


def replica_results(root):
    return replica(root) / "results"


def isaac_sim(root):
    """Its matrices act on row vectors, and this scene is in centimetres."""
    projection = np.array(
        [[FX / 80, 0, 1 - (CX + 0.5) / 80, 0], [0, FY / 60, (CY + 0.5) / 60 - 1, 0], [0] * 4, [0] * 4]
    )
    pose = OPENGL_POSE.copy()
    pose[:3, 3] *= 100
    record = {"cameraModel": "pinhole", "renderProductResolution": [160, 120], "metersPerSceneUnit": 0.01}
    record |= {"cameraProjection": projection.T.ravel().tolist()}
    record |= {"cameraViewTransform": np.linalg.inv(pose).T.ravel().tolist()}
    row, column = np.indices(DEPTH.shape)
    lengths = DEPTH * np.sqrt(((column - CX) / FX) ** 2 + ((row - CY) / FY) ** 2 + 1)
    for number in (0, 1):
        put(root / f"rgb_{number:04}.png", COLOR)
        put(root / f"distance_to_camera_{number:04}.npy", lengths.astype(np.float32))
        put(root / f"camera_params_{number:04}.json", record)
    return root


WRITERS = (
    *(polycam, replica, replica_results, isaac_sim),
    *(frame_folder, other_names, one_folder, tum, sens, scannet_python, scannet_cpp, three_d_match, sun_rgbd, bop),
    *(arkit_scenes, stray_scanner, record3d, record3d_unpacked, record3d_exr, scanner_app, nerfstudio),
)
