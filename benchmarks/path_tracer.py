"""Our path tracer beside Mitsuba 3 on furnished rooms: agreement when converged, and time at equal error."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import mitsuba as mi
import numpy as np
import tyro
from jaxtyping import Array, Float

from benchmarks.peers.mitsuba_room import portable, to_mitsuba
from sphere_normals.synthetic.cameras.viewpoint import Viewpoint
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.render import path_trace, room_key, stage
from sphere_normals.synthetic.rooms.scene import Scene

BOUNCES = RenderConfig().bounces
type Image = Float[np.ndarray | Array, "... h w 3"]


# The tests, which call this too, otherwise compile without optimising.
@jax.jit(static_argnames=("samples", "bounces"), compiler_options={"xla_backend_optimization_level": 3})
def radiance(scene: Scene, view: Viewpoint, samples: int, bounces: int = BOUNCES, seed: int = 0) -> Image:
    emitted, reflected, _ = path_trace(jax.random.key(seed), scene, view, samples, bounces)
    return (emitted + reflected).stack()


def furnished_room(number: int, width: int, height: int) -> tuple[Scene, Viewpoint]:
    return portable(*jax.jit(stage, static_argnums=1)(room_key(0, number), RenderConfig()), width, height)


def blocks(image: Image) -> Float[np.ndarray, "6 8 3"]:
    """Block means, which converge long before pixels do."""
    height, width = image.shape[-3:-1]
    return np.asarray(image).reshape(-1, 6, height // 6, 8, width // 8, 3).mean((0, 2, 4))


def disagreement(number: int, samples: int) -> float:
    """The mean relative error against Mitsuba of an 8x6 image with 36 times `samples` paths a pixel."""
    room = furnished_room(number, 48, 36)
    ours, theirs = radiance(*room, samples), mi.render(to_mitsuba(*room, BOUNCES), spp=2 * samples)
    return float(np.mean(np.abs(blocks(ours) / blocks(np.array(theirs)) - 1)))


def _seconds_each(work: Callable[[], list[Image]]) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return np.array(work()), (time.perf_counter() - start) / 2


def race(number: int, variant: str, samples: int = 16) -> str:
    """Each renderer makes two images. Their difference gives its noise, which falls as the root of the time."""
    room = furnished_room(number, 320, 240)
    peer, compiled = to_mitsuba(*room, BOUNCES, variant), radiance.lower(*room, samples, seed=0).compile()
    np.array(mi.render(peer, spp=samples))
    with ThreadPoolExecutor(2) as pool:  # An image to a core, as `sphere-normals render` does.
        mine, my_time = _seconds_each(lambda: list(pool.map(lambda seed: np.array(compiled(*room, seed=seed)), (1, 2))))
    theirs, their_time = _seconds_each(lambda: [np.array(mi.render(peer, spp=samples, seed=seed)) for seed in (1, 2)])
    level = np.kron(blocks(mine) + blocks(theirs), np.ones((40, 40, 1)))
    my_noise, their_noise = (np.mean(np.abs(first - second) / level) for first, second in (mine, theirs))
    equal = their_time * (their_noise / my_noise) ** 2
    shapes = int((room[0].shapes.half.x > 0).sum())
    return f"{shapes} shapes; ours {my_time:.1f} s, {variant} {their_time:.1f} s, and {equal:.1f} s at our noise"


def main(rooms: tuple[int, ...] = (0, 2, 4), variant: str = "scalar_rgb", converged_samples: int = 0) -> None:
    """With `converged_samples`, say 1024, also compares converged pictures, which takes minutes."""
    for number in rooms:
        print(f"room {number}: {race(number, variant)}", flush=True)
    for number in rooms if converged_samples else ():
        print(f"room {number}: {disagreement(number, converged_samples):.1%} from Mitsuba when converged", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
