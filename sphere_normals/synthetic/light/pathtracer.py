"""An unbiased path tracer, up to its number of bounces.

At each vertex one ray aims at a light and one follows the BRDF. Both collect whatever glows where they land,
weighted by the balance heuristic, so lamps, the sun and the sky through a window need no code of their own.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.light.raycast import cast
from sphere_normals.synthetic.light.reflectance import reflect, scatter
from sphere_normals.synthetic.light.surfaces import SurfacePoints, trace
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.scene import Lights, Scene, take
from sphere_normals.synthetic.rooms.shapes import box_span, reciprocal


class _Path(NamedTuple):
    surface: SurfacePoints
    direction: Vec3
    throughput: Vec3
    radiance: Vec3


def _aim(luck: Luck, lights: Lights, origin: Vec3) -> Vec3:
    """The direction to a uniform point inside a random light's box."""
    box = take(lights.boxes, (jnp.cumsum(lights.share)[:-1] <= luck.share()[..., None]).sum(-1))
    inside = box.half.map(lambda half: luck.between(-half, half))
    return (box.center + box.axes.outward(inside) - origin).unit()


def _aim_density(lights: Lights, origin: Vec3, direction: Vec3) -> Array:
    """The density of `_aim` over directions: the volume that a thin cone cuts from each box, over the box's."""
    density = jnp.zeros(())
    for light, share in enumerate(lights.share):
        box = take(lights.boxes, jnp.asarray(light))
        start, heading = box.axes.inward(origin - box.center), box.axes.inward(direction)
        near, far = box_span(start, reciprocal(heading), box.half)
        cone = jnp.where(far > near, (far - near) * (far * far + far * near + near * near) / 3, 0)
        density += share * cone / jnp.maximum(8 * box.half.x * box.half.y * box.half.z, 1e-12)
    return density


def reflected_light(key: PRNGKeyArray, scene: Scene, surface: SurfacePoints, direction: Vec3, bounces: int) -> Vec3:
    """One sample of the radiance that each surface reflects back along its ray."""
    shape = surface.hit.distance.shape

    def bounce(path: _Path, step: tuple[PRNGKeyArray, Array]) -> tuple[_Path, None]:
        key, depth = step
        surface = path.surface
        to_eye = -path.direction
        luck = Luck(key, shape)
        # Russian roulette, from the third vertex on.
        survival = jnp.where(depth < 2, 1, jnp.clip(3 * path.throughput.max(), 0.05, 1))
        throughput = (path.throughput / survival).where(surface.hit.found & luck.chance(survival), 0.0)

        def weigh(toward: Vec3) -> tuple[Vec3, Array, Array]:
            value, density = reflect(surface, to_eye, toward)
            return throughput * value, density + 1e-12, density + _aim_density(scene.lights, surface.point, toward)

        aimed = _aim(luck, scene.lights, surface.point)
        carried, _, both = weigh(aimed)
        hit = cast(scene.shapes, surface.point, aimed, carried.max() > 0)
        glow = take(scene.materials.emission, hit.shape).where(hit.found, scene.sky)
        radiance = path.radiance + glow * carried / (both + 1e-12)

        scattered = scatter(luck, surface, to_eye)
        carried, density, both = weigh(scattered)
        onward = trace(scene, surface.point, scattered, carried.max() > 0)
        radiance += onward.emission * carried / (both + 1e-12)
        return _Path(onward, scattered, carried / density, radiance), None

    black = Vec3.of(jnp.zeros((*shape, 3)))
    steps = jax.random.split(key, bounces), jnp.arange(bounces)
    return jax.lax.scan(bounce, _Path(surface, direction, black + 1.0, black), steps)[0].radiance
