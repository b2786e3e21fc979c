"""The depth that a sensor reports. Errors are added to inverse depth, which triangulating cameras measure."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from sphere_normals.compiling import stored
from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_mean, shift
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.cameras import holes
from sphere_normals.synthetic.cameras.phone import spread_dots
from sphere_normals.synthetic.cameras.sensor import Principle, Sensor
from sphere_normals.synthetic.cameras.stereo import match_stereo
from sphere_normals.synthetic.fields import Map, blur, by_instance, smooth_noise, warp
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

_FARTHEST = 60.0  # Metres, which 16 bits of millimetres still hold.
# Relative steps in inverse depth.
_JUMP = 0.04  # A larger one parts two surfaces.
_MOST_SHIVER = 0.01  # A sideways error that would change a pixel by more has crossed an outline, and is dropped.
_FATTENED_STEP = 0.06  # Only a thing that is so much nearer grows over its background.
_OUTLINE_BLUR = 0.006  # A pixel that a slight blur changes by more lies at an outline.

_FINE_PIXELS = 4  # Of a 640x480 sensor, to one of the working grid.
_PLAIN_NOISE = (1e-4, 2e-3)  # Deviations in 1/m, as structured light has them.
_PLAIN_STEP = (5e-4, 6e-3)  # Likewise its steps.
_NEAR_OUTLINE = 0.12  # The share of outline pixels around one that may fall into the outline's gap.
_LOST_WEAKNESS = 0.9  # A return that is weaker, for the sensor's fragility, is lost.
_SIGMOID_AS_NORMAL = 1.7  # With this gain a sigmoid is close to the normal law's, so it makes noise nearly uniform.


def _apart(a: Map, b: Map) -> Bool[Array, "h w"]:
    """Whether two inverse depths lie on different surfaces."""
    return jnp.abs(a - b) > _JUMP * jnp.maximum(a, b)


def _past_glass(luck: Luck, clean: Rendering, sensor: Sensor, pixel: float) -> tuple[Map, Bool[Array, "h w"]]:
    """The inverse depth that light finds, and where it is lost on glass or a mirror.

    Most of it passes on, and is bent a little. Some comes back from the surface itself.
    """
    is_phantom = clean.phantom_depth > 0
    exact = invert(clean.depth)
    loss, glint, bending = smooth_noise(luck.key(), (3, *exact.shape), luck.log_between(2, 12) * pixel)
    frail, shiny = 4 * by_instance(luck.key(), clean.instances, 2) - 2
    lost = jax.nn.sigmoid(0.7 * loss + frail + 2 - 5 * holes.slant(clean)) < sensor.glass_holes
    phantom = invert(clean.phantom_depth)
    phantom += (exact - phantom) * jnp.tanh(luck.log_between(0.02, 0.5) * bending)
    returns = jax.nn.sigmoid(1.5 * glint + shiny) < sensor.glass_returns
    return jnp.where(is_phantom & ~returns, phantom.clip(0), exact), is_phantom & lost


def _displace(luck: Luck, sensor: Sensor, exact: Map, pixel: float) -> Map:
    """Sideways errors: a shiver on surfaces, and ragged, fattened outlines."""
    right, down = smooth_noise(luck.key(), (2, *exact.shape), luck.log_between(0.5, 1.6) * pixel) * pixel
    shivered = warp(exact, right * sensor.jitter, down * sensor.jitter, order=1)
    seen = jnp.where(jnp.abs(shivered - exact) > _MOST_SHIVER * exact, exact, shivered)
    across = warp(exact, right * sensor.ragged, down * sensor.ragged, order=0)
    seen = jnp.where(_apart(across, exact), across, seen)
    for sideways, upward in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        neighbour = warp(seen, sideways * sensor.fatten * pixel, upward * sensor.fatten * pixel, order=0)
        seen = jnp.where(neighbour > (1 + _FATTENED_STEP) * seen, neighbour, seen)
    return seen


def _through_window(luck: Luck, sensor: Sensor, exact: Map, pixel: float) -> Map:
    seen = stored(_displace(luck, sensor, exact, pixel))

    def gate(axis: int) -> Map:
        passes = jnp.where(_apart(seen, shift(seen, 1, axis)), sensor.bleed, 1)
        return passes * jnp.exp(-1 / (sensor.window * pixel))

    return gated_mean([seen], (seen > 0) * 1.0, Gates(gate(RIGHT), gate(DOWN)))[0] * (seen > 0)


def quantise(luck: Luck, seen: Map, step: Array) -> Map:
    """Most sensors have finer pixels than the working grid. Each is rounded with noise of its own, and then pooled."""
    dither = luck.between(-0.25, 1.25).clip(0) * (jax.random.uniform(luck.key(), (_FINE_PIXELS, *seen.shape)) - 0.5)
    return step * jnp.round(seen / step + dither).mean(0)


def with_plain_noise(luck: Luck, depth: Map) -> Map:
    """What simulators make of exact depth: white noise and quantisation of its inverse, and no other fault."""
    noise = luck.log_between(*_PLAIN_NOISE) * jax.random.normal(luck.key(), depth.shape)
    seen = quantise(luck, invert(depth) + noise, luck.log_between(*_PLAIN_STEP))
    return jnp.where((depth > 0) & (seen > 1 / _FARTHEST), invert(seen), 0)


def _disturb(luck: Luck, sensor: Sensor, seen: Map, weakness: Map, clean: Rendering, pixel: float) -> Map:
    """Errors along the ray: noise at several scales, distortion, pixel locking, false matches and quantisation."""
    height, width = seen.shape
    grain = sensor.grain * pixel
    turned = jnp.where(sensor.sideways > 0, -1, 1)
    noise = smooth_noise(luck.key(), seen.shape, grain, (0.8 + luck.share() ** 2) ** turned)
    ripple = smooth_noise(luck.key(), seen.shape, grain * luck.between(2, 5), luck.log_between(0.6, 3.2) ** turned)
    stripes = smooth_noise(luck.key(), (1, max(height, width)), pixel * luck.log_between(0.6, 5))
    stripes = jnp.where(sensor.sideways > 0, stripes[:, :height].T, stripes[:, :width])
    noise = noise * (0.8 + weakness.clip(0, 1)) + sensor.ripple * ripple + sensor.stripes * stripes
    seen += sensor.noise * noise * (2 * seen + 1e-6) ** sensor.falloff

    ray = clean.camera.rays().direction
    miscalibration = luck.normal() + 3 * (luck.normal() * ray.x + luck.normal() * ray.y)
    seen *= 1 + sensor.bow * smooth_noise(luck.key(), seen.shape, 35 * pixel) + sensor.miscalibration * miscalibration

    radian = luck.log_between(0.015, 0.06) / (2 * jnp.pi)  # A turn is one pixel of disparity.
    seen -= sensor.locking * radian * jnp.sin(seen / radian) * (0.6 + weakness).clip(0, 1)
    mismatched = weakness + 0.1 * ripple > 1.2 - 0.5 * sensor.outliers
    seen *= jnp.exp(0.25 * sensor.outliers * (ripple - 0.5) * mismatched)
    return jnp.where(sensor.step > 0, quantise(luck, seen, sensor.step + 1e-9), seen)


def _find(key: PRNGKeyArray, sensor: Sensor, lit: Map, color: Vec3, clean: Rendering, pixel: float) -> Map:
    """The inverse depth that the sensor's principle makes of `lit`, before noise and holes."""
    ways = {
        Principle.WINDOW: lambda key: _through_window(Luck(key), sensor, lit, pixel),
        Principle.MATCHING: lambda key: match_stereo(key, lit, color.sum() / 3, clean, pixel),
        Principle.DOTS: lambda key: spread_dots(key, lit, color, pixel),
        Principle.EXACT: lambda key: invert(clean.depth),
    }
    return jax.lax.switch(sensor.principle.astype(jnp.int32), [ways[principle] for principle in Principle], key)


def measure(key: PRNGKeyArray, clean: Rendering, sensor: Sensor, pixel: float) -> Map:
    """In metres, and 0 in holes. All but half of the clean sensors round to whole millimetres.

    `pixel` is `fields.pixel_size` of the whole frame, of which `clean` may be a crop.
    """
    luck = Luck(key)
    color = Vec3.of(clean.color) / 255
    sensor = stored(holes.narrow_range(luck, sensor, clean))
    weakness = stored(holes.weakness(luck, clean, sensor, color.sum() / 3, pixel))
    lit, lost = stored(_past_glass(luck, clean, sensor, pixel))
    found = _find(luck.key(), sensor, lit, color, clean, pixel)

    flying_luck, hole_luck = jax.nn.sigmoid(
        _SIGMOID_AS_NORMAL * smooth_noise(luck.key(), (2, *found.shape), 1.2 * pixel)
    )
    mixed = blur(found, 0.7 * pixel, 0.7 * pixel, "highest")
    outline = jnp.abs(mixed - found) > _OUTLINE_BLUR * found
    with_flying = jnp.where(outline & (flying_luck < sensor.flying), mixed, found)
    seen = _disturb(luck, sensor, with_flying, weakness, clean, pixel)
    is_exact = sensor.principle == Principle.EXACT
    seen = stored(jnp.where(is_exact, found, seen))

    near_outline = outline | (blur(outline * 1.0, sensor.gap * pixel, sensor.gap * pixel) > _NEAR_OUTLINE)
    lost |= near_outline & (hole_luck < sensor.outline_holes)
    is_too_weak = weakness * sensor.fragility > _LOST_WEAKNESS
    is_too_far = seen < 1 / _FARTHEST
    is_too_near = seen * sensor.nearest > 1
    lost |= is_too_weak | (found == 0) | is_too_far | is_too_near
    # Glass casts a shadow in the projector's light about as often as it lets it through.
    lost |= holes.from_the_rig(luck, sensor, jnp.where(luck.chance(0.5), invert(clean.depth), lit), clean, pixel)
    lost |= holes.blots(luck, sensor, clean, pixel) | holes.thinned(luck, sensor, clean, pixel)
    depth = jnp.where(lost, 0, invert(seen))
    return jnp.where(is_exact & luck.chance(0.5), depth, jnp.round(depth, 3))
