"""How a surface reflects: a Lambertian lobe and a white GGX lobe, mixed by the material's gloss."""

import jax.numpy as jnp
from jaxtyping import Array

from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.light.surfaces import SurfacePoints
from sphere_normals.synthetic.luck import Luck


def mirrored(direction: Vec3, normal: Vec3) -> Vec3:
    return direction - normal * 2 * direction.dot(normal)


def _unmasked(cosine: Array, alpha: Array) -> Array:
    """Smith's share of the facets that are seen from a direction."""
    return 2 * cosine / (cosine + jnp.sqrt(alpha**2 + (1 - alpha**2) * cosine**2))


def _glossy_share(surface: SurfacePoints) -> Array:
    """How often to sample the GGX lobe: in proportion to the light that it reflects."""
    gloss = surface.material.gloss
    return gloss / (gloss + (1 - gloss) * surface.albedo.max() + 1e-6)


def reflect(surface: SurfacePoints, to_eye: Vec3, to_light: Vec3) -> tuple[Vec3, Array]:
    """The BRDF times the cosine to the light, and the density with which `scatter` picks that direction."""
    gloss = surface.material.gloss
    alpha = surface.material.roughness
    normal = surface.normal
    eye = jnp.maximum(normal.dot(to_eye), 1e-4)
    light = jnp.maximum(normal.dot(to_light), 0)
    halfway = (to_eye + to_light).unit()
    tilt = normal.cross(halfway)  # Its length is the sine, which 1 - cos² would lose for a mirror.
    facets = alpha**2 / (jnp.pi * (tilt.dot(tilt) + (alpha * normal.dot(halfway)) ** 2) ** 2 + 1e-20)
    glossy_density = facets * _unmasked(eye, alpha) / (4 * eye)
    value = surface.albedo * ((1 - gloss) * light / jnp.pi) + gloss * glossy_density * _unmasked(light, alpha)
    share = _glossy_share(surface)
    return value, share * glossy_density + (1 - share) * light / jnp.pi


def scatter(luck: Luck, surface: SurfacePoints, to_eye: Vec3) -> Vec3:
    """A random direction from one of the lobes: cosine weighted, or mirrored in a facet that the eye sees."""
    axes = Basis.around(surface.normal)
    alpha = surface.material.roughness
    azimuth = luck.between(0, 2 * jnp.pi)
    rise = luck.share()
    cos, sin = jnp.cos(azimuth), jnp.sin(azimuth)

    def on_sphere(height: Array) -> Vec3:
        ring = jnp.sqrt(jnp.maximum(1 - height**2, 0))
        return Vec3(ring * cos, ring * sin, height)

    # Stretched by alpha, the facets form a hemisphere, and those seen lie halfway to a point of a spherical cap.
    stretch = Vec3(alpha, alpha, jnp.ones_like(alpha))
    eye = (axes.inward(to_eye) * stretch).unit()
    facet = ((on_sphere(rise * (1 + eye.z) - eye.z) + eye) * stretch).unit()
    glossy = mirrored(-to_eye, axes.outward(facet))
    return glossy.where(luck.chance(_glossy_share(surface)), axes.outward(on_sphere(jnp.sqrt(rise))))
