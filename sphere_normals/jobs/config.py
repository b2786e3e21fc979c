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
