"""The voxel that suits a scene, and whether its volume fits in memory."""

import math
from collections.abc import Sequence

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.scan import Scan
from sphere_normals.reconstruction.volume import blocks_near

_VOXELS_TO_THE_SURFACE = 200  # 1 cm at 2 m, which is about the noise of a depth camera there, and three pixels.
_BYTES_A_BLOCK = 40_000  # 10 kB of voxels, thrice that while the storage grows, and their share of the mesh.
_GROWTH = 1.3  # Filled holes add to what the sensor saw.


def _rounded_up(metres: float) -> float:
    """To two digits."""
    digits = 1 - math.floor(math.log10(metres))
    return math.ceil(round(metres * 10**digits, 6)) / 10**digits


class Budget:
    """From a survey of a few of the frames. Blocks line a surface, so their number goes with the voxel's square."""

    def __init__(self, survey: Sequence[tuple[Scan, Pose]], frames: int, gigabytes: float) -> None:
        self._gigabytes = gigabytes
        self.natural_voxel = _rounded_up(np.median([scan.typical_depth() for scan, _ in survey]) / _VOXELS_TO_THE_SURFACE)
        blocks = np.vstack([blocks_near(scan, pose, self.natural_voxel) for scan, pose in survey])
        sightings = np.unique(blocks, axis=0, return_counts=True)[1]
        # Chao's estimate: the more blocks were seen once and not twice, the more the other frames will add.
        unseen = (sightings == 1).sum() ** 2 / (2 * (sightings == 2).sum() + 1)
        self._natural_blocks = _GROWTH * min(len(sightings) + unseen, len(sightings) * frames / len(survey))

    def blocks(self, voxel: float) -> int:
        return math.ceil(self._natural_blocks * (self.natural_voxel / voxel) ** 2)

    def _fitting_voxel(self, voxel: float, blocks: float) -> float:
        return _rounded_up(voxel * math.sqrt(blocks * _BYTES_A_BLOCK / 1e9 / self._gigabytes))

    def chosen_voxel(self) -> float:
        """The natural one, or the finest that fits."""
        return max(self.natural_voxel, self._fitting_voxel(self.natural_voxel, self._natural_blocks))

    def require_room(self, voxel: float, blocks: float, to_come: float = 1) -> None:
        """For so many blocks, which may yet grow by the factor `to_come`."""
        needed = blocks * _BYTES_A_BLOCK / 1e9
        if needed > 1.001 * self._gigabytes:  # A count is rounded up.
            raise InputError(
                f"with voxels of {voxel:g} m this scene needs about {needed * to_come:.3g} GB, but there are "
                f"{self._gigabytes:.3g}; --voxel {self._fitting_voxel(voxel, blocks * to_come):g} would fit"
            )
