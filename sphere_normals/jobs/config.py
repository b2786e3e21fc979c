"""Options of the jobs. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass

from sphere_normals.errors import require_range


@dataclass(frozen=True)
class FuseOptions:
    voxel: float = 0.01
    """Metres. About twice the sensor's noise suits."""
    max_depth: float = 4.0
    """Metres. What is further is too noisy to fuse."""
    refinements: int = 2
    """Rounds of ICP that align each frame to the fusion of all."""
    overwrite: bool = False
    """Replace a fusion that the folder holds."""

    def __post_init__(self) -> None:
        require_range("--voxel", self.voxel, 0.001, 0.2)
        require_range("--max-depth", self.max_depth, self.voxel, min(2000 * self.voxel, 100))
        require_range("--refinements", self.refinements, 0, 10)


@dataclass(frozen=True)
class ReconstructOptions:
    voxel: float | None = None
    """Metres. By default a 200th of the median depth, or the finest that fits in memory."""
    refine_poses: bool = False
    """Align the frames with each other, starting from the capture's poses."""
    max_memory_gb: float | None = None
    """For the volume and its mesh. By default three quarters of what is free."""

    def __post_init__(self) -> None:
        if self.voxel is not None:
            require_range("--voxel", self.voxel, 0.0001, 1)
        if self.max_memory_gb is not None:
            require_range("--max-memory-gb", self.max_memory_gb, 0.01, 10_000)
