"""CGSA beside the literal Algorithm 1 in PyTorch, with 64 channels and 30% of the positions in doubt."""

import jax
import numpy as np

from benchmarks.timing import median_seconds, peak_megabytes
from sphere_normals.cgsa import cgsa


def inputs(width: int, height: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    confidence = np.where(random.random((height, width, 1)) < 0.3, random.random((height, width, 1)), 1)
    return [x.astype(np.float32) for x in (*random.normal(size=(2, height, width, 64)), confidence)]


def main() -> None:
    large = jax.device_put(inputs(160, 120))
    compiled = cgsa.lower(*large).compile()
    before = peak_megabytes()
    seconds = median_seconds(lambda: compiled(*large).block_until_ready())
    memory = compiled.memory_analysis()
    buffers = (memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e6
    print(f"160x120: {1e3 * seconds:.1f} ms, {buffers:.0f} MB of buffers, peak grew {peak_megabytes() - before:.0f} MB")

    import torch

    from benchmarks.peers.algorithm1 import algorithm1

    for width, height in ((40, 30), (80, 60)):
        arrays = inputs(width, height)
        tensors, ours = [torch.tensor(x).permute(2, 0, 1).contiguous() for x in arrays], jax.device_put(arrays)
        fast = median_seconds(lambda ours=ours: cgsa(*ours).block_until_ready(), 25)
        literal = median_seconds(lambda tensors=tensors: algorithm1(*tensors))
        print(f"{width}x{height}: {1e3 * fast:.1f} ms, PyTorch {1e3 * literal:.1f} ms, {literal / fast:.1f}x")


if __name__ == "__main__":
    main()
