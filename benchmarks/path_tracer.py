"""Our path tracer beside Mitsuba 3 on furnished rooms: agreement when converged, and time at equal error."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import mitsuba as mi
import numpy as np
import tyro

from benchmarks.peers.mitsuba_room import portable, to_mitsuba
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.render import path_trace, room_key, stage

CONFIG = RenderConfig(width=320, height=240)


def relative_error(image: np.ndarray, reference: np.ndarray) -> float:
    return float(np.mean(np.abs(image - reference) / (reference + 0.01 * reference.mean())))


def _timed(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(rooms: int = 3, samples: int = 16, variant: str = "scalar_rgb") -> None:
    """Each renderer makes two images. Their difference gives its noise, which falls as the root of the time."""
    staged = jax.jit(stage, static_argnames="config")
    traced = jax.jit(lambda key, scene, view: path_trace(key, scene, view, samples, CONFIG.bounces)[:2])
    for room in range(rooms):
        scene, view = portable(*staged(room_key(0, room), CONFIG), CONFIG.width, CONFIG.height)
        compiled = traced.lower(jax.random.key(0), scene, view).compile()
        peer = to_mitsuba(scene, view, CONFIG.bounces, variant)
        np.array(mi.render(peer, spp=1))

        def ours(seed: int, compiled: Callable = compiled, arguments: tuple = (scene, view)) -> np.ndarray:
            emitted, reflected = compiled(jax.random.key(seed), *arguments)
            return np.array((emitted + reflected).stack())

        with ThreadPoolExecutor(2) as pool:  # An image to a core, as `sphere-normals render` does.
            mine, my_time = _timed(lambda pool=pool, ours=ours: np.array(list(pool.map(ours, (1, 2)))))
        theirs, their_time = _timed(lambda peer=peer: np.array([mi.render(peer, spp=samples, seed=s) for s in (1, 2)]))

        def blocks(images: np.ndarray) -> np.ndarray:
            return images.reshape(2, 12, 20, 16, 20, 3).mean((0, 2, 4))

        level = np.kron(blocks(mine) + blocks(theirs), np.ones((20, 20, 1))) / 2
        my_noise, their_noise = (np.mean(np.abs(first - second) / level) for first, second in (mine, theirs))
        print(
            f"room {room}, {int((scene.shapes.half.x > 0).sum())} shapes: "
            f"ours {my_time / 2:.1f} s at noise {my_noise:.2f}, Mitsuba {their_time / 2:.1f} s at {their_noise:.2f}, "
            f"so {their_time / 2 * (their_noise / my_noise) ** 2:.1f} s at our noise; "
            f"means of 20x20 blocks differ by {relative_error(blocks(mine), blocks(theirs)):.1%}"
        )


if __name__ == "__main__":
    tyro.cli(main)
