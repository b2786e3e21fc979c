"""How fast rooms render at the training quality, sensor included, and how full they are."""

import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import tyro

from sphere_normals.geometry.planes import fit_planes, invert
from sphere_normals.geometry.sphere import angular_distance
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.dataset import labelled_frame
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.render import room_key


def main(count: int = 200, seed: int = 1) -> None:
    config = RenderConfig("training", 320, 240)
    keys = [room_key(seed, index) for index in range(count)]
    jax.block_until_ready(labelled_frame(keys[0], config))
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        frames = list(pool.map(lambda key: jax.device_get(labelled_frame(key, config)), keys))
    print(f"{count / (time.perf_counter() - start):.1f} frames a second at 320x240")

    objects = [frame.instances[is_object(frame.labels)] for frame in frames]
    print(f"{np.mean([len(np.unique(seen)) for seen in objects]):.1f} objects an image")
    print(f"{np.mean([seen.size for seen in objects]) / frames[0].labels.size:.1%} object pixels")
    print(f"{len(np.unique([frame.labels for frame in frames]))} classes")
    angles = []
    for frame in frames[:50]:
        fit = fit_planes(invert(frame.target_depth), frame.camera.rays(), radius=1)
        angles.append(np.asarray(angular_distance(fit.normal, Vec3.of(frame.target_normals)))[frame.target_depth > 0])
    print(f"{np.degrees(np.median(np.concatenate(angles))):.2f}° median between exact normals and a 3x3 plane fit")


if __name__ == "__main__":
    tyro.cli(main)
