"""A hand-held walk through a rendered room, seen by a simulated stereo camera."""

from pathlib import Path

import jax
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from sphere_normals.captures.layouts.frame_folder import has_frame, write_frame
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.cameras.depth import measure
from sphere_normals.synthetic.cameras.sensor import SENSOR_KINDS, Sensor, draw_sensor
from sphere_normals.synthetic.cameras.viewpoint import Viewpoint
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.fields import pixel_size
from sphere_normals.synthetic.render import picture, room_key, stage
from sphere_normals.synthetic.rooms.scene import Scene

_SEED = 1  # No bundled weights learned from its rooms.
_FOV_DEG = 65
_RADIUS = 0.3  # Metres, of the loop. Little is in the way so near to a place that the renderer chose.
_PAN, _NOD = np.radians(40), np.radians(8)


def _loop(position: Float[np.ndarray, "3"], forward: Float[np.ndarray, "3"], frames: int) -> list[Pose]:
    """Once round a circle, panning to both sides. The room's z is up."""
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    axes = np.column_stack([right, np.cross(forward, right), forward])
    poses = []
    for phase in np.linspace(0, 2 * np.pi, frames, endpoint=False):
        pan, nod = Rotation.from_euler("z", _PAN * np.sin(phase)), Rotation.from_euler("x", _NOD * np.sin(3 * phase))
        pose = np.eye(4)
        pose[:3, :3] = pan.as_matrix() @ axes @ nod.as_matrix()
        pose[:3, 3] = position + _RADIUS * (np.sin(phase) * right + (1 - np.cos(phase)) / 2 * np.array([0, 0, 1]))
        poses.append(pose)
    return poses


@jax.jit(static_argnames="config")
def _images(
    key: jax.Array, scene: Scene, view: Viewpoint, sensor: Sensor, config: RenderConfig
) -> dict[str, jax.Array]:
    clean = picture(key, scene, view, config)
    depth = measure(key, clean, sensor, pixel_size(config.height, config.width))
    return {"color": clean.color, "depth": depth, "target_depth": clean.depth}


def write_walk(folder: Path, room: int, frames: int, width: int = 640, height: int = 480) -> None:
    """As a posed frame folder, whose targets are the exact depth. A whole one is kept."""
    if has_frame(folder, f"{frames - 1:04}") and not has_frame(folder, f"{frames:04}"):
        return
    key, config = room_key(_SEED, room), RenderConfig("local", width, height)  # Quick shadows would flicker.
    scene, start = jax.jit(stage, static_argnames="config")(key, config)
    camera = Camera.from_field_of_view(_FOV_DEG, width, height)
    sensor = draw_sensor(key, np.int32(SENSOR_KINDS.index("active-stereo")))
    sensor = sensor._replace(miscalibration=0.0, narrowed=0.0)  # These would be drawn anew for each frame.
    for number, pose in enumerate(_loop(np.array(start.position.parts), np.array(start.axes.z.parts), frames)):
        view = Viewpoint(camera, Vec3.of(pose[:3, 3]), Basis.of(pose[:3, :3]))
        images = jax.device_get(_images(jax.random.fold_in(key, number), scene, view, sensor, config))
        write_frame(folder, f"{number:04}", images, camera, pose)
