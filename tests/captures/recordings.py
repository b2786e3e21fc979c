"""Recordings of the scene, written by rosbags and by FFmpeg."""

import json
import struct
from fractions import Fraction

import av
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sphere_normals import Camera
from sphere_normals.captures.calibration.stated import pinhole
from tests.captures.scene import CAMERA, pose_of, row_of, view
from tests.layouts import depth_in, put

START = 1_700_000_000
COLOR_FROM_DEPTH = pose_of((0.05, 0, 0.002), (0.01, -0.02, 0.015))
DEPTH_CAMERA = Camera(pinhole(105, 105, 104, 61).astype(np.float32), 212, 120)  # Wider, and of another aspect.
COLOR, ALIGNED = view()
UNALIGNED = view(COLOR_FROM_DEPTH, DEPTH_CAMERA).depth

_ROS1, _ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.LATEST)
_ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))


class Bag:
    """`with Bag(path) as bag: bag.image(...)`. The path's suffix chooses the container."""

    def __init__(self, path, compression=None):
        self.is_ros1 = path.suffix == ".bag"
        self._store, self._connections = _ROS1 if self.is_ros1 else _ROS2, {}
        if self.is_ros1:
            self.path = self.file = path
            self._writer = rosbag1.Writer(path)
            self._writer.chunk_threshold = 2**16
            if compression:
                self._writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            self.path = path.with_suffix("")
            self.file = self.path / path.name
            plugin = rosbag2.StoragePlugin["MCAP" if path.suffix == ".mcap" else "SQLITE3"]
            self._writer = rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
            if compression:
                self._writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def _new(self, kind, *values, **named):
        package, name = kind.split("/")
        return self._store.types[f"{package}/msg/{name}"](*values, **named)

    def _header(self, time, frame):
        stamp = self._new("builtin_interfaces/Time", int(time), round(time % 1 * 1e9))
        return self._new("std_msgs/Header", *[0] * self.is_ros1, stamp, frame)

    def _transform(self, pose):
        row = row_of(pose)
        parts = self._new("geometry_msgs/Vector3", *row[:3]), self._new("geometry_msgs/Quaternion", *row[3:])
        return self._new("geometry_msgs/Transform", *parts)

    def _write(self, topic, message, time=START, tail=b""):
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=self._store)
        content = (self._store.serialize_ros1 if self.is_ros1 else self._store.serialize_cdr)(message, kind)
        self._writer.write(self._connections[topic], round(time * 1e9), bytes(content) + tail)

    def image(self, topic, pixels, encoding, time=START, frame="color", arrival=None, tail=b""):
        """Rows are padded, as drivers pad them."""
        rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, 4)))
        layout = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1]
        message = self._new("sensor_msgs/Image", self._header(time, frame), *layout, rows.ravel())
        self._write(topic, message, arrival or time, tail)

    def compressed(self, topic, content, form, time=START):
        data = np.frombuffer(content, np.uint8)
        self._write(topic, self._new("sensor_msgs/CompressedImage", self._header(time, "color"), form, data), time)

    def info(self, topic, camera, model="plumb_bob", lens=(0,) * 5, rectified=None):
        projection = np.pad(camera.matrix if rectified is None else rectified, ((0, 0), (0, 1)))
        arrays = (np.array(values, float).ravel() for values in (lens, camera.matrix, np.eye(3), projection))
        region = self._new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        start = self._header(START, ""), camera.height, camera.width, model
        self._write(topic, self._new("sensor_msgs/CameraInfo", *start, *arrays, 0, 0, region))

    def links(self, *links):
        stamped = [
            self._new("geometry_msgs/TransformStamped", self._header(START, parent), child, self._transform(pose))
            for parent, child, pose in links
        ]
        self._write("/tf_static", self._new("tf2_msgs/TFMessage", stamped))

    def transform(self, topic, pose):
        self._write(topic, self._transform(pose))

    def number(self, topic, value):
        self._write(topic, self._new("std_msgs/Float32", value))


def marked(number):
    """The colour, with the frame's number in its first pixel."""
    color = COLOR.copy()
    color[0, 0] = number % 256
    return color


def ros_camera(path, count=3, compression=None):
    """Unaligned streams, with their frames of coordinates in a tree, as a driver publishes them."""
    mount = pose_of((0.1, 0.2, 0.3), (-1.2, 1.2, -1.2))
    with Bag(path, compression) as bag:
        bag.links(
            ("base", "color", mount), ("base", "imager", mount @ COLOR_FROM_DEPTH), ("imager", "depth", np.eye(4))
        )
        bag.info("/camera/color/camera_info", CAMERA)
        bag.info("/camera/depth/camera_info", DEPTH_CAMERA)
        for number in range(count):
            time = START + number / 8
            bag.image("/camera/color/image_raw", marked(number), "rgb8", time)
            bag.image("/camera/depth/image_rect_raw", depth_in(1000, UNALIGNED), "16UC1", time + 0.01, "depth")
    return bag


def realsense(path, unit=0.0001, clock_offset=0):
    """Newer versions add the unit to each image, after the fields that ROS defines."""
    color, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    with Bag(path, "LZ4") as bag:
        for stream, camera, pose in ((color, CAMERA, COLOR_FROM_DEPTH), (depth, DEPTH_CAMERA, np.eye(4))):
            bag.info(f"{stream}/info/camera_info", camera, "Brown Conrady", rectified=np.zeros((3, 3)))
            bag.transform(f"{stream}/tf/0", pose)
        if unit:
            bag.number("/device_0/sensor_0/option/Depth Units/value", unit)
        for number in range(3):
            time = START + number / 8
            bag.image("/device_0/sensor_0/Infrared_1/image/data", COLOR[..., 0], "8UC1", time, "0")
            bag.image(f"{color}/image/data", marked(number), "rgb8", time + clock_offset, "0", time, tail=bytes(4))
            bag.image(f"{depth}/image/data", depth_in(10000, UNALIGNED), "mono16", time, "0", tail=bytes(4))
    return path


# cx, cy, fx and fy as shares of the sensor; k1 to k6; a centre of distortion; p2 and p1.
_KINECT_DEPTH = [0.503, 0.508, 0.49, 0.491, 5.2, 3.3, 0.17, 5.5, 5.0, 0.9, 0, 0, 0.002, -0.001]
_KINECT_COLOR = [0.498, 0.504, 0.476, 0.635, 0.5, -2.6, 1.5, 0.38, -2.4, 1.4, 0, 0, -0.002, 0.001]
KINECT_STEP = pose_of((-0.032, -0.002, 0.004), (-0.1, 0, 0))
KINECT_DEPTH = Camera(  # NFOV, binned.
    np.float32(pinhole(0.49 * 512, 0.491 * 512, 0.503 * 512 - 96.5, 0.508 * 512 - 90.5)),
    *(320, 288, np.float32([5.2, 3.3, -0.001, 0.002, 0.17, 5.5, 5.0, 0.9])),
)
KINECT_COLOR = Camera(  # 720p.
    np.float32(pinhole(0.476 * 1280, 0.635 * 960, 0.498 * 1280 - 0.5, 0.504 * 960 - 120.5)),
    *(1280, 720, np.float32([0.5, -2.6, 0.001, -0.002, 1.5, 0.38, -2.4, 1.4])),
)


def kinect_calibration():
    def camera(purpose, parameters, width, height, pose):
        model = "CALIBRATION_LensDistortionModelBrownConrady"
        return {
            "Intrinsics": {"ModelParameterCount": 14, "ModelParameters": parameters, "ModelType": model},
            "Purpose": f"CALIBRATION_CameraPurpose{purpose}",
            "Rt": {"Rotation": pose[:3, :3].ravel().tolist(), "Translation": pose[:3, 3].tolist()},
            "SensorWidth": width,
            "SensorHeight": height,
        }

    cameras = [camera("Depth", _KINECT_DEPTH, 1024, 1024, np.eye(4))]
    return {
        "CalibrationInformation": {"Cameras": [*cameras, camera("PhotoVideo", _KINECT_COLOR, 4096, 3072, KINECT_STEP)]}
    }


def _mux(container, stream, pixels, pixel_format, tick):
    frame = av.VideoFrame.from_ndarray(pixels, format=pixel_format)
    frame.pts, frame.time_base = tick, stream.cctx.time_base
    container.mux(stream.encode(frame))


def _track(container, codec, pixel_format, size, title="", **options):
    stream = container.add_stream(codec, rate=30, options=options)
    stream.cctx.pix_fmt, (stream.cctx.width, stream.cctx.height) = pixel_format, size
    stream.cctx.time_base = Fraction(1, 30)
    stream.metadata["title"] = title
    return stream


def azure_kinect(path, count=4):
    """The first capture lacks its colour. Each depth map is a millimetre further than the last."""
    color, depth = view(camera=KINECT_COLOR).color, depth_in(1000, view(KINECT_STEP, KINECT_DEPTH).depth)
    with av.open(str(path), "w", container_options={"allow_raw_vfw": "1", "write_crc32": "0"}) as container:
        colors = _track(container, "mjpeg", "yuvj422p", (1280, 720), "COLOR")
        depths = _track(container, "rawvideo", "gray16be", (320, 288), "DEPTH")
        container.add_attachment(
            "calibration.json", "application/octet-stream", json.dumps(kinect_calibration()).encode()
        )
        for tick in range(count):
            if tick:
                _mux(container, colors, color, "rgb24", tick)
            _mux(container, depths, depth + np.uint16(tick), "gray16be", tick)
        container.mux(colors.encode())
    bitmap = struct.pack("<2H", 1, 16)  # Planes and bits. The tag follows, which FFmpeg leaves empty.
    return put(path, path.read_bytes().replace(bitmap + bytes(4), bitmap + b"b16g", 1))


def grey_video(path, ticks):
    """Each picture's grey is eight times its tick's place. An edit list hides the ticks before 0."""
    with av.open(str(path), "w") as container:
        stream = _track(container, "libx264", "yuv420p", (160, 120), g="8", bf="2", crf="5")
        for tick in ticks:
            _mux(container, stream, np.full_like(COLOR, 8 * (tick - ticks[0])), "rgb24", tick)
        container.mux(stream.encode())
