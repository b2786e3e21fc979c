"""From a clean rendering to a training example, through cameras that are drawn anew each time."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.compiling import stored
from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import enlarge_inverse_depth
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.cameras.depth import measure, with_plain_noise
from sphere_normals.synthetic.cameras.photo import develop, photograph
from sphere_normals.synthetic.cameras.relief import emboss
from sphere_normals.synthetic.cameras.sensor import SENSOR_KINDS, draw_sensor
from sphere_normals.synthetic.config import SensorKind
from sphere_normals.synthetic.fields import by_instance, smooth_noise
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rendering import Rendering

_ODDS: dict[SensorKind, float] = {
    "structured-light": 0.22, "active-stereo": 0.18, "time-of-flight": 0.13, "phone-lidar": 0.16,
    "passive-stereo": 0.09, "scan-lines": 0.06, "sparse-points": 0.03, "clean": 0.13,
}  # fmt: skip
# The shares of examples that lack something, so that a network has met every input that users may give it.
_NO_COLOR = 0.05
_BLANK_COLOR = 0.02
_NO_DEPTH = 0.02
_COARSE_DEPTH = 0.06
_PLAIN_NOISE = 0.65  # Of clean depth maps. Else exact outlines are learned to mean that every ripple is real.
_EMBOSSED = 0.4  # Of the things in the others. In noisy depth, such waves could not be told from the noise.


def _repaint(luck: Luck, clean: Rendering, pixel: float) -> Rendering:
    """Photographs are darker and busier than our rooms: each thing gets another shade, grain and patches of light."""
    shape = clean.depth.shape
    shade, warmth, green, rough, patchy, level = 3.6 * by_instance(luck.key(), clean.instances, 6) - 1.8
    grain = smooth_noise(luck.key(), shape, luck.log_between(0.5, 2.5), luck.log_between(0.25, 4))
    patches = smooth_noise(luck.key(), shape, luck.log_between(4, 24) * pixel, luck.log_between(0.33, 3))
    # Shadows and reflections: some end at an outline, and some cross it.
    light = luck.between(-0.2, 0.2).clip(0) * patchy.clip(0) * jnp.tanh(luck.log_between(1, 12) * (patches + level))
    light += luck.between(-0.08, 0.1).clip(0) * patches
    grey = 0.25 * shade - 0.2 + luck.between(-0.02, 0.06).clip(0) * rough.clip(0) * grain + light
    change = (Vec3(0.12 * warmth, 0.04 * green, -0.12 * warmth) + grey) * luck.between(-0.3, 1.2).clip(0, 1)
    # Glass shows what is behind it, so a shade of its own would give it away.
    gain = change.where(clean.phantom_depth == 0, 0.0).map(jnp.exp).stack()
    gain = jnp.where((clean.phantom_depth > 0).mean() > 0.01, gain**0.3, gain)
    return clean._replace(color=(clean.color * gain).clip(0, 255).astype(jnp.uint8))


def _blacken(luck: Luck, clean: Rendering) -> Rendering:
    """Some whole objects turn black and return next to nothing, as screens and dark furniture do."""
    chosen, shade, loss = by_instance(luck.key(), clean.instances, 3)
    black = is_object(clean.labels) & (chosen < luck.between(-0.45, 0.3)) & (clean.phantom_depth == 0)
    color = clean.color * jnp.where(black, 0.08 + 0.4 * shade, 1)[..., None]
    return clean._replace(color=color.astype(jnp.uint8), dropout=jnp.where(black, 0.3 + 1.7 * loss, clean.dropout))


def _coarsened(depth: Float[Array, "h w"]) -> Float[Array, "h w"]:
    """A depth map of fewer pixels than the picture, as prediction enlarges it."""
    small = jax.image.resize(depth, tuple(round(side * 0.4) for side in depth.shape), "nearest")
    return invert(enlarge_inverse_depth(invert(small), *depth.shape))


def observe(key: PRNGKeyArray, clean: Rendering, pixel: float) -> Example[Array]:
    """The rendering through a random RGB-D camera."""
    luck = Luck(key)
    clean = stored(_blacken(luck, stored(_repaint(luck, clean, pixel))))
    kind = jax.random.categorical(luck.key(), jnp.log(jnp.array([_ODDS[kind] for kind in SENSOR_KINDS])))
    sensor = draw_sensor(luck.key(), kind)
    is_clean = kind == SENSOR_KINDS.index("clean")
    has_plain_noise = is_clean & luck.chance(_PLAIN_NOISE)
    clean = stored(emboss(luck, clean, _EMBOSSED * (is_clean & ~has_plain_noise), pixel))
    depth = stored(measure(luck.key(), clean, sensor, pixel))
    depth = jnp.where(has_plain_noise, with_plain_noise(luck, depth), depth)
    depth = jnp.where(luck.chance(_COARSE_DEPTH), _coarsened(depth), depth) * ~luck.chance(_NO_DEPTH)

    # Clean depth often comes from a simulator or a scan, with a picture that says nothing.
    rarity = jnp.where(is_clean & ~has_plain_noise, 5, 1)
    color = develop(luck.key(), photograph(luck.key(), clean.color, sensor.misalignment * pixel))
    color = jnp.where(luck.chance(_BLANK_COLOR * rarity), color.mean((0, 1)).astype(jnp.uint8), color)
    return clean.seen_as(color * ~luck.chance(_NO_COLOR * jnp.sqrt(rarity)), depth)


def photographed(key: PRNGKeyArray, clean: Rendering) -> Example[Array]:
    """The rendering through a random colour camera, without depth."""
    return clean.seen_as(photograph(key, clean.color, jnp.zeros(())), jnp.zeros_like(clean.depth))
