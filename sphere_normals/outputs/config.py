"""Options for writing results. Free of JAX, so that the command line starts quickly."""

from dataclasses import dataclass
from typing import Literal

from sphere_normals.errors import require_range

MAX_ERROR_DEG = 10.0
Extra = Literal["float_depth", "confidence", "measured", "normal_map", "points", "mesh", "dn_splatter", "monosdf"]


@dataclass(frozen=True)
class WriteOptions:
    also: tuple[Extra, ...] = ()
    """Further outputs: arrays, a 16-bit normal map, a PLY, a GLB, or priors for another tool."""
    convention: Literal["opencv", "opengl", "directx", "dsine"] = "opencv"
    """The axes of normals/ and normal_map/."""
    max_error_deg: float = MAX_ERROR_DEG
    """Points, meshes and dn-splatter's depth leave out filled pixels whose expected error is larger. 90 keeps all."""
    preview: bool = True
    """Write a picture of each frame."""
    overwrite: bool = False
    """Remove what an earlier run wrote to the folder, and start afresh."""

    def __post_init__(self) -> None:
        require_range("--max-error-deg", self.max_error_deg, 0, 180)
