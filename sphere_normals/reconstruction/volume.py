"""A truncated signed distance field. Open3D stores its blocks and meshes them; we decide what each pixel counts for."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import open3d as o3d
from jaxtyping import Array, Bool, Float, Int, UInt32
from open3d.core import Tensor

from sphere_normals.compiling import stored
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.mesh import Mesh
from sphere_normals.geometry.vector import Vec3
from sphere_normals.reconstruction.scan import Scan, moved

SIDE = 8  # Voxels along a block.
_NARROWEST_BAND, _WIDEST_BAND = 3.0, 8.0  # Voxels: enough for a cube's corners, and one block.
_DEVIATIONS = 3.0  # Between those, the band is so many expected errors wide.
_STEEPEST = 0.25  # The cosine of a slant past which a pixel's plane is not extended any further along its ray.
_WORST_GUESS = 4.0  # Voxels of expected error. A worse guess would add more wrong surface than right.
_WORST_MEASUREMENT = 15.0  # A measurement may be worse, since its noise averages out over the frames.
_WORST_FUSED = 2.5  # What must be left of it then. Of 0.8 to 4, this scores best on rendered walks.
_FADE_START = 1.5  # Over 1, which leaves a third of the band on each side at full weight.
_FADE_BEHIND, _FADE_IN_FRONT = 1.5, 1.2  # Weight lost over the band's width. These score best on rendered walks.
_EMPTY_SPACE_SHARE = 0.1  # What is left in front, which still lets many frames clear one frame's floater.
_ROUNDING = 0.1  # Voxels of error that any pixel has, so that none counts without bound.
_GUESS_SHARE = 1e-10  # So little that thousands of guesses do not outweigh the worst measurement.
_LEAST_MEASURED_WEIGHT = 1e-7  # A voxel with less has only guesses.
_STEEPEST_CROSSING = 2.5  # Voxels of distance from one voxel to the next. Across a true surface it is 1 at most.
_ON_THE_GRID = 0.01  # Voxels. A vertex has two whole coordinates, but for so much rounding.
_CHUNK = 256  # Blocks updated at once. They stay in a core's cache, and one program serves every frame.
_KEY_BITS = 20  # For each axis of a block's place, which makes one 64-bit number of it.

type Blocks = Int[np.ndarray, "blocks 3"]


class _Pixels(NamedTuple):
    """What each pixel says, in flat arrays. Lengths are in voxels."""

    plane: Vec3  # The normal, turned away and times K⁻¹: its product with K times a point is that point's offset.
    offset: Float[Array, "pixels"]  # Of the plane from the camera. 0 where there is no depth.
    error: Float[Array, "pixels"]  # The expected one; negative for a guess, which saves a look-up.
    color: UInt32[Array, "pixels"]  # A byte a channel, for the same reason.


class _Voxels(NamedTuple):
    """By the names that Open3D gives them."""

    tsdf: Float[Array | np.ndarray, "blocks 512 1"]
    weight: Float[Array | np.ndarray, "blocks 512 1"]
    color: Float[Array | np.ndarray, "blocks 512 3"]


def _usable_depth(scan: Scan, voxel: float) -> Float[np.ndarray, "h w"]:
    worst = np.where(scan.is_measured, np.float32(_WORST_MEASUREMENT * voxel), np.float32(_WORST_GUESS * voxel))
    return scan.depth * (scan.expected_depth_error < worst)


def _weight[Errors: (Array, float)](error_voxels: Errors) -> Errors:
    return 1 / (1 + (error_voxels / _ROUNDING) ** 2)


def _band[Errors: (Array, np.ndarray)](error_voxels: Errors) -> Errors:
    """How many voxels to each side of its surface a pixel speaks of. Frames that differ by more leave two surfaces."""
    return (_DEVIATIONS * error_voxels).clip(_NARROWEST_BAND, _WIDEST_BAND)


def _fading(bands_in_front: Array) -> Array:
    """A pixel counts in full near its surface.

    Behind it fades to nothing, so that thin things keep a back. In front it fades too, so that a frame which looks
    just past an outline does not carve away what others measured there.
    """
    behind = (_FADE_START + _FADE_BEHIND * bands_in_front).clip(0, 1)
    in_front = (_FADE_START - _FADE_IN_FRONT * bands_in_front).clip(_EMPTY_SPACE_SHARE, 1)
    return behind * in_front


@jax.jit
def _pixels(scan: Scan, voxel: float) -> _Pixels:
    (fx, _, cx), (_, fy, cy), _ = scan.matrix
    normal = Vec3.of(scan.normals)
    plane = -Vec3(normal.x / fx, normal.y / fy, normal.z - normal.x * cx / fx - normal.y * cy / fy)
    row, column = jnp.indices(scan.depth.shape, jnp.float32, sparse=True)
    offset = (plane.x * column + plane.y * row + plane.z) * scan.depth / voxel
    error = jnp.where(scan.depth > 0, scan.expected_depth_error / voxel, 0)
    red, green, blue = jnp.unstack(scan.color.astype(jnp.uint32), axis=-1)
    pixels = _Pixels(plane, offset, jnp.where(scan.is_measured, error, -error), red | green << 8 | blue << 16)
    return jax.tree.map(jnp.ravel, pixels)


@jax.jit(static_argnames=("width", "height"))
def _updated(
    old: _Voxels, corners: Float[Array, "3 blocks"], axes: Float[Array, "3 3"], pixels: _Pixels, width: int, height: int
) -> _Voxels:
    """`corners` are the blocks' first voxels and `axes` a step along each axis, as K times a point in the camera."""
    within = np.indices((SIDE,) * 3, np.float32).reshape(3, -1)[::-1]  # Open3D stores a block with x fastest.
    steps = jnp.matmul(axes, within, precision="highest")
    seen = Vec3(*(corner[:, None] + step for corner, step in zip(corners, steps, strict=True)))
    column, row = jnp.floor(seen.x / seen.z + 0.5), jnp.floor(seen.y / seen.z + 0.5)
    is_in_view = (seen.z > 0) & (column >= 0) & (column < width) & (row >= 0) & (row < height)
    place = stored(jnp.where(is_in_view, row.astype(jnp.int32) * width + column.astype(jnp.int32), 0))
    pixel = stored(jax.tree.map(lambda image: image.at[place].get(mode="promise_in_bounds"), pixels))

    along_normal = pixel.plane.dot(seen)
    facing = along_normal / seen.z
    distance = (pixel.offset - along_normal) * jnp.maximum(_STEEPEST / facing, 1)
    band = _band(jnp.abs(pixel.error))
    weight = jnp.where(pixel.error < 0, _GUESS_SHARE, 1) * _weight(pixel.error)
    weight *= _fading(distance / band)
    weight = jnp.where(is_in_view & (pixel.offset > 0) & (facing > 0), weight, 0)
    total = old.weight[..., 0] + weight
    share, distance = stored(
        [jnp.where(weight > 0, x, 0)[..., None] for x in (weight / total, jnp.minimum(distance, band))]
    )
    color = (pixel.color[..., None] >> np.uint32([0, 8, 16])) & 255
    return _Voxels(
        tsdf=old.tsdf + share * (distance - old.tsdf),
        weight=total[..., None],
        color=old.color + share * (color - old.color),
    )


def blocks_near(scan: Scan, world_from_camera: Pose, voxel: float) -> Blocks:
    """Those that lie in the band about the scan's surface, each once."""
    block_pixels = SIDE * voxel * scan.matrix[0, 0] / max(scan.depth.max(), voxel)  # Of the farthest block.
    scan = scan.thinned(int(np.clip(block_pixels / 2, 1, 4)))
    points, has_depth = scan.points(), scan.depth > 0
    aside = scan.normals[has_depth].T * voxel * _band(scan.expected_depth_error[has_depth] / voxel)
    band = moved(np.hstack([points - aside, points, points + aside]), world_from_camera)
    blocks = np.floor(band / (SIDE * voxel)).astype(np.int64)
    half = 1 << (_KEY_BITS - 1)
    keys = np.ravel_multi_index(tuple(blocks + half), (2 * half,) * 3, mode="clip")
    return (np.stack(np.unravel_index(np.unique(keys), (2 * half,) * 3), 1) - half).astype(np.int32)


class Volume:
    """Each pixel counts by the inverse square of its expected error, and a guess only where nothing was measured."""

    def __init__(self, voxel: float, expected_blocks: int = 20_000) -> None:
        self.voxel = voxel
        types, channels = [o3d.core.float32] * 3, (1, 1, 3)
        self._grid = o3d.t.geometry.VoxelBlockGrid(_Voxels._fields, types, channels, voxel, SIDE, expected_blocks)

    def __len__(self) -> int:
        """The number of blocks."""
        return self._grid.hashmap().size()

    def _slots(self, blocks: Blocks) -> tuple[Int[np.ndarray, "blocks"], _Voxels]:
        """Where the blocks lie in the storage, which moves as it grows. New ones are empty."""
        table = self._grid.hashmap()
        is_new = ~table.find(Tensor(blocks))[1].numpy()
        if is_new.any():  # Activating is slow, also for blocks that are there.
            table.activate(Tensor(blocks[is_new]))
        slots = table.find(Tensor(blocks))[0].numpy()
        arrays = (self._grid.attribute(name).numpy() for name in _Voxels._fields)
        storage = _Voxels._make(array.reshape(len(array), SIDE**3, -1) for array in arrays)
        for array in storage:
            array[slots[is_new]] = 0
        return slots, storage

    def add(self, scan: Scan, world_from_camera: Pose) -> None:
        scan = scan._replace(depth=_usable_depth(scan, self.voxel))
        blocks = blocks_near(scan, world_from_camera, self.voxel)
        if not len(blocks):
            return
        slots, storage = self._slots(blocks)
        projection = scan.matrix @ np.linalg.inv(world_from_camera)[:3]
        axes = projection[:, :3].astype(np.float32)
        corners = (projection[:, :3] @ (SIDE * blocks.T) + projection[:, 3:] / self.voxel).astype(np.float32)
        pixels = _pixels(scan, self.voxel)
        height, width = scan.depth.shape
        for first in range(0, len(blocks), _CHUNK):
            chunk = np.arange(first, first + _CHUNK).clip(0, len(blocks) - 1)  # The last one repeats a block.
            old = _Voxels._make(array[slots[chunk]] for array in storage)
            for array, new in zip(storage, _updated(old, corners[:, chunk], axes, pixels, width, height), strict=True):
                array[slots[chunk]] = new

    def drop_unsure(self) -> None:
        """Empties the voxels whose pixels, all taken together, still leave too large an error."""
        weights = self._grid.attribute("weight").numpy()
        slots = self._grid.hashmap().active_buf_indices().numpy()
        for first in range(0, len(slots), _CHUNK):
            chunk = slots[first : first + _CHUNK]
            weight = weights[chunk]
            is_guess = weight < _LEAST_MEASURED_WEIGHT
            is_sure = np.where(is_guess, weight / _GUESS_SHARE > _weight(_WORST_GUESS), weight > _weight(_WORST_FUSED))
            weights[chunk] = weight * is_sure

    def _distances(self, places: Int[np.ndarray, "n 3"]) -> Float[np.ndarray, "n"]:
        """At voxels of blocks that are there."""
        blocks, within = np.divmod(places, SIDE)
        slots = self._grid.hashmap().find(Tensor(blocks))[0].numpy()
        x, y, z = within.T
        return self._grid.attribute("tsdf").numpy()[slots, z, y, x, 0]

    def skirts(self, mesh: Mesh) -> Bool[np.ndarray, "n"]:
        """Which vertices of its own mesh hang back from an outline.

        There the space behind a thing borders on the empty space beside it, so the distance changes its sign in a leap.
        """
        if not len(mesh.vertices):
            return np.zeros(0, bool)
        places = mesh.vertices / self.voxel
        before = self._distances(np.floor(places + _ON_THE_GRID).astype(np.int32))
        after = self._distances(np.ceil(places - _ON_THE_GRID).astype(np.int32))
        return np.abs(after - before) > _STEEPEST_CROSSING

    def mesh(self, least_weight: float = 0) -> Mesh:
        """The surface between voxels that have more than this weight. An exact pixel gives 1."""
        mesh = self._grid.extract_triangle_mesh(weight_threshold=least_weight) if len(self) else None
        if mesh is None or not len(mesh.triangle.indices):
            return Mesh(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3), np.uint8), np.zeros((0, 3), np.int32))
        colors = np.round(255 * mesh.vertex.colors.numpy()).astype(np.uint8)
        return Mesh(mesh.vertex.positions.numpy(), mesh.vertex.normals.numpy(), colors, mesh.triangle.indices.numpy())
