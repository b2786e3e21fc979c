"""Analytic scenes, each of one thing that such networks get wrong. They owe nothing to the renderer or its sensors."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import tyro
from jaxtyping import Float, UInt8

import sphere_normals as sn
from benchmarks.timing import print_table
from sphere_normals.cli.runtime import start_jax
from sphere_normals.metrics import angle_deg

CAMERA = sn.Camera.from_field_of_view(63, 640, 480)
_ROW, _COLUMN = np.indices((CAMERA.height, CAMERA.width))
_RAYS = np.stack([_COLUMN, _ROW, np.ones_like(_ROW)], -1) @ np.linalg.inv(CAMERA.matrix).T
_LIGHT = np.array([0.3, -0.8, -0.52])  # Towards it.
_NOISE = 0.0015  # Metres at one metre. It grows with the square of the depth, as a Kinect's does.
_SCAN_LINES = 16
_LIKE_THE_TABLE_DEG, _UNLIKE_THE_TABLE_DEG = 15, 30

type Image = Float[np.ndarray, "h w"]


class Scene(NamedTuple):
    depth: Image
    normals: Float[np.ndarray, "h w 3"]
    albedo: Float[np.ndarray, "h w 3"]

    def picture(self) -> UInt8[np.ndarray, "h w 3"]:
        shade = 0.6 + 0.4 * self.normals @ _LIGHT
        noise = np.random.default_rng(0).normal(0, 1.5, self.albedo.shape)
        return (255 * self.albedo * shade[..., None] + noise).clip(0, 255).astype(np.uint8)

    def sensed(self, blur_pixels: float = 1) -> Image:
        depth = cv2.GaussianBlur(self.depth, (0, 0), blur_pixels)
        return np.float32(depth + np.random.default_rng(1).normal(0, _NOISE, depth.shape) * depth**2)


def _plane(normal: tuple[float, float, float], distance: float, albedo: tuple[float, float, float]) -> Scene:
    facing = -_RAYS @ normal
    depth = np.divide(distance, facing, out=np.full(facing.shape, np.inf), where=facing > 0)
    return Scene(depth, np.broadcast_to(normal, _RAYS.shape), np.broadcast_to(albedo, _RAYS.shape))


def _ball(centre: Float[np.ndarray, "3"], radius: float, albedo: tuple[float, float, float]) -> Scene:
    squares = (_RAYS**2).sum(-1)
    nearest = _RAYS @ centre / squares
    half_chord_squared = nearest**2 - (centre @ centre - radius**2) / squares
    depth = nearest - np.sqrt(half_chord_squared.clip(0))
    normals = (_RAYS * depth[..., None] - centre) / radius
    return Scene(np.where(half_chord_squared > 0, depth, np.inf), normals, np.broadcast_to(albedo, _RAYS.shape))


def _nearest(*things: Scene) -> Scene:
    front = np.argmin([thing.depth for thing in things], 0)
    return Scene(*(np.stack(fields)[front, _ROW, _COLUMN] for fields in zip(*things, strict=True)))


def _room() -> Scene:
    back = _plane((0, 0, -1), 3, (0.8, 0.78, 0.72))
    floor = _plane((0, -1, 0), 0.9, (0.5, 0.36, 0.24))
    left = _plane((1, 0, 0), 1.1, (0.7, 0.72, 0.68))
    return _nearest(back, floor, left)


def _mean_error(result: sn.Prediction, scene: Scene) -> float:
    return float(np.mean(np.asarray(angle_deg(result.normals, scene.normals))))


def corrugation_deg(predictor: sn.Predictor) -> float:
    """Noiseless waves at 1 m, 9 mm from trough to crest and 50 pixels long, in a picture of one grey."""
    phase = 2 * np.pi * _COLUMN / 50
    depth = 1 + 0.0045 * np.sin(phase)
    points = _RAYS * depth[..., None]
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    scene = Scene(depth, normals / np.linalg.norm(normals, axis=-1, keepdims=True), np.full(_RAYS.shape, 0.5))
    return _mean_error(predictor(np.uint8(255 * scene.albedo), np.float32(depth), CAMERA), scene)


def print_relief_deg(predictor: sn.Predictor) -> float:
    """A flat, slanted board with rings and squares printed on it."""
    board = _plane((0.36, -0.48, -0.8), 0.7, (1, 1, 1))
    rings = np.hypot(_ROW - 200, _COLUMN - 250) // 14 % 2
    squares = (_ROW // 45 + _COLUMN // 45) % 2
    board = board._replace(albedo=0.15 + 0.8 * np.stack([rings, squares, rings * squares], -1))
    return _mean_error(predictor(board.picture(), board.sensed(), CAMERA), board)


def lost_parts_percent(predictor: sn.Predictor) -> float:
    """Of the pixels of nine 3 cm balls on a table at 0.7 m, in blurred depth: those given the table's normal."""
    up = np.array([0, -0.6, -0.8])
    table = _plane(tuple(up), 0.56, (0.6, 0.5, 0.38))
    places = [(row, column) for row in (120, 240, 360) for column in (160, 320, 480)]
    balls = [_ball(_RAYS[place] * table.depth[place] + 0.015 * up, 0.015, (0.3, 0.45, 0.7)) for place in places]
    scene = _nearest(table, *balls)
    result = predictor(scene.picture(), scene.sensed(blur_pixels=3), CAMERA)
    should_differ = np.asarray(angle_deg(scene.normals, table.normals)) > _UNLIKE_THE_TABLE_DEG
    return 100 * float(
        np.mean(np.asarray(angle_deg(result.normals, table.normals))[should_differ] < _LIKE_THE_TABLE_DEG)
    )


def behind_the_wall_mm(predictor: sn.Predictor) -> float:
    """How far a black screen that returns nothing is completed behind the wall that it hangs on, in the mean."""
    room = _room()
    screen = (np.abs(_ROW - 200) < 70) & (np.abs(_COLUMN - 380) < 120)
    result = predictor(np.where(screen[..., None], np.uint8(12), room.picture()), room.sensed() * ~screen, CAMERA)
    return 1000 * float((result.depth - room.depth)[screen].clip(0).mean())


def scan_lines(depth: Image) -> Image:
    """Sixteen rows at even steps, as a lidar gives them."""
    rows = ((np.arange(_SCAN_LINES) + 0.5) * len(depth) / _SCAN_LINES).astype(int)
    return depth * np.isin(np.arange(len(depth)), rows)[:, None]


def scan_lines_deg(predictor: sn.Predictor) -> float:
    """A bare room from sixteen scan lines."""
    room = _room()
    return _mean_error(predictor(room.picture(), scan_lines(room.sensed()), CAMERA), room)


def empty_frame_hope(predictor: sn.Predictor) -> float:
    """The true over the expected error, for that room with only a patch of 10x10 pixels measured."""
    room = _room()
    patch = (_ROW // 10 == 20) & (_COLUMN // 10 == 40)
    result = predictor(room.picture(), room.sensed() * patch, CAMERA)
    return _mean_error(result, room) / float(result.expected_error_deg.mean())


CASES: tuple[Callable[[sn.Predictor], float], ...] = (
    corrugation_deg,
    print_relief_deg,
    lost_parts_percent,
    behind_the_wall_mm,
    scan_lines_deg,
    empty_frame_hope,
)


def main(weights: tyro.conf.Positional[tuple[str, ...]] = ("fast", "sharp")) -> None:
    """Lower is better in each."""
    start_jax()
    predictors = list(map(sn.Predictor.load, weights))
    rows = ([case.__name__, *(f"{case(predictor):.1f}" for predictor in predictors)] for case in CASES)
    print_table([["", *weights], *rows])


if __name__ == "__main__":
    tyro.cli(main)
