"""The voxel that suits a scene, and whether its volume fits in memory."""

import math
from collections.abc import Sequence

import numpy as np

from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.reconstruction.scan import Scan
from sphere_normals.reconstruction.volume import blocks_near

_VOXELS_TO_THE_SURFACE = 200  # 1 cm at 2 m, which is about the noise of a depth camera there, and three pixels.
_BYTES_A_BLOCK = 30_000  # 10 kB of voxels, and twice that while they are meshed.
_MARGIN = 1.5  # Filled holes and wider bands add to what the sensor saw.
_LEAST_GROWTH = 1.05  # Of the voxel, from one try to the next.


def _rounded_up(metres: float) -> float:
    """To two digits."""
    digits = 1 - math.floor(math.log10(metres))
    return math.ceil(round(metres * 10**digits, 6)) / 10**digits


class Budget:
    """From a survey of a few of the frames."""

    def __init__(self, survey: Sequence[tuple[Scan, Pose]], frames: int, gigabytes: float) -> None:
        self._survey, self._frames, self._gigabytes = survey, frames, gigabytes
        self._most_blocks = gigabytes * 1e9 / _BYTES_A_BLOCK
        depth = float(np.median([scan.typical_depth() for scan, _ in survey]))
        self._counts: dict[float, int] = {}  # By the voxel.
        self._natural_voxel = _rounded_up(depth / _VOXELS_TO_THE_SURFACE)

    def _count(self, voxel: float) -> int:
        blocks = np.vstack([blocks_near(scan, pose, voxel) for scan, pose in self._survey])
        _, sightings = np.unique(blocks, axis=0, return_counts=True)
        # Chao's estimate: the more blocks were seen once and not twice, the more the other frames will add.
        unseen = (sightings == 1).sum() ** 2 / (2 * (sightings == 2).sum() + 1)
        at_most = len(sightings) * self._frames / len(self._survey)
        return math.ceil(_MARGIN * min(len(sightings) + unseen, at_most))

    def blocks(self, voxel: float) -> int:
        """Finer blocks than the natural ones would fall between the pixels, so their number is scaled by area."""
        counted = max(voxel, self._natural_voxel)
        if counted not in self._counts:
            self._counts[counted] = self._count(counted)
        return math.ceil(self._counts[counted] * (counted / voxel) ** 2)

    def _coarser(self, voxel: float, blocks: float) -> float:
        return _rounded_up(voxel * max(math.sqrt(blocks / self._most_blocks), _LEAST_GROWTH))

    def fitting_voxel(self, finest: float | None = None) -> float:
        """By default the natural one, if that fits."""
        voxel = finest or self._natural_voxel
        while (blocks := self.blocks(voxel)) > self._most_blocks:
            voxel = self._coarser(voxel, blocks)
        return voxel

    def require_room(self, voxel: float, blocks: int, to_come: float = 1) -> None:
        """For so many blocks, which may yet grow by the factor `to_come`."""
        if blocks > self._most_blocks:
            fitting = self.fitting_voxel(self._coarser(voxel, blocks * to_come))
            raise InputError(
                f"with voxels of {voxel:g} m this scene needs about {blocks * to_come * _BYTES_A_BLOCK / 1e9:,.2f} GB, "
                f"but there are {self._gigabytes:,.2f}; --voxel {fitting:g} would fit"
            )
