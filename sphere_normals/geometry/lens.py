"""OpenCV's rational lens model and its inverse, on the plane z = 1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sphere_normals.compiling import stored

type Points = Float[Array, "*batch h w"]  # One coordinate of each.
type Coefficients = Float[Array, "*batch n"]  # k1, k2, p1, p2[, k3[, k4, k5, k6]].

COEFFICIENTS = 8
_WIDEST_TANGENT = 10.0  # 84° off the axis. No calibration of this model holds beyond.
_TOLERANCE = 1e-6  # A thousandth of a pixel at a focal length of 1000, and some ten roundings of float32.
_REACHED = 1e-3  # A point that would still move by more has stopped at the edge of the lens's field.
_MOST_STEPS = 16  # The search stops once every point is found, which for most lenses is much sooner.
_EDGE_SAMPLES = 2048  # They place the edge of the field to 0.3°.
_LEAST_DETERMINANT = 1e-4  # The lens folds over where it is 0.


class _Bend(NamedTuple):
    """Where the lens shows some points, and its Jacobian there, which is symmetric."""

    x: Points
    y: Points
    gain: Points  # The radial factor.
    xx: Points
    xy: Points
    yy: Points
    in_field: Bool[Array, "*batch h w"]  # Past its calibrated field, the polynomial folds back into the picture.

    def undo(self, right: Points, down: Points) -> tuple[Points, Points]:
        """The step before the lens that makes this small step after it."""
        determinant = jnp.maximum(self.xx * self.yy - self.xy**2, _LEAST_DETERMINANT)
        return (self.yy * right - self.xy * down) / determinant, (self.xx * down - self.xy * right) / determinant


def _bend(x: Points, y: Points, coefficients: Coefficients) -> _Bend:
    known = [value[..., None, None] for value in jnp.unstack(coefficients, axis=-1)]
    k1, k2, p1, p2, k3, k4, k5, k6 = known + [jnp.zeros(())] * (COEFFICIENTS - len(known))

    def radial(r2: Array) -> Array:
        return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    r2 = x * x + y * y
    gain, growth = jax.jvp(radial, (r2,), (jnp.ones_like(r2),))
    xx = gain + 2 * growth * x * x + 2 * p1 * y + 6 * p2 * x
    xy = 2 * growth * x * y + 2 * p1 * x + 2 * p2 * y
    yy = gain + 2 * growth * y * y + 6 * p1 * y + 2 * p2 * x
    return _Bend(
        x=x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y=y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        gain=gain,
        xx=xx,
        xy=xy,
        yy=yy,
        in_field=(gain > 0) & (xx * yy - xy**2 > _LEAST_DETERMINANT) & (r2 < _WIDEST_TANGENT**2),
    )


def distort(x: Points, y: Points, coefficients: Coefficients) -> tuple[Points, Points]:
    """Where the lens shows each point. One outside its field stays where it is, so that it casts no ghost."""
    bend = _bend(x, y, coefficients)
    return jnp.where(bend.in_field, bend.x, x), jnp.where(bend.in_field, bend.y, y)


class _Search(NamedTuple):
    x: Points
    y: Points
    miss: Points  # How far from its place the lens shows the point.
    right: Points  # The step to try next.
    down: Points


def _search(seen_x: Points, seen_y: Points, coefficients: Coefficients) -> tuple[Points, Points]:
    """Newton's method from the axis outward. A step that leaves the field, or misses by more, is halved."""

    def is_open(state: tuple[int, _Search]) -> Array:
        steps, best = state
        return (steps < _MOST_STEPS) & (best.miss > _TOLERANCE).any()

    def improve(state: tuple[int, _Search]) -> tuple[int, _Search]:
        steps, best = state
        x, y = best.x + best.right, best.y + best.down
        bend = _bend(x, y, coefficients)
        right, down = seen_x - bend.x, seen_y - bend.y
        trial = _Search(x, y, jnp.abs(right) + jnp.abs(down), *bend.undo(right, down))
        is_better = stored(bend.in_field & (trial.miss < best.miss) & (best.miss > _TOLERANCE))
        halved = best._replace(right=best.right / 2, down=best.down / 2)
        return steps + 1, jax.tree.map(lambda new, old: jnp.where(is_better, new, old), trial, halved)

    axis = jnp.zeros_like(seen_x)
    start = _Search(axis, axis, jnp.abs(seen_x) + jnp.abs(seen_y), seen_x, seen_y)
    found = jax.lax.while_loop(is_open, improve, (0, start))[1]
    return found.x, found.y


def _gain_at_edge(coefficients: Coefficients) -> Float[Array, "*batch 1 1"]:
    """The radial factor where the lens's field ends, to the right of the axis."""
    x = jnp.linspace(0, _WIDEST_TANGENT, _EDGE_SAMPLES)[None]
    bend = _bend(x, jnp.zeros_like(x), coefficients)
    last_inside = bend.in_field.argmin(-1, keepdims=True) - 1
    return jnp.take_along_axis(bend.gain, last_inside, -1)


def undistort(seen_x: Points, seen_y: Points, coefficients: Coefficients) -> tuple[Points, Points]:
    """The inverse of `distort`. Where the model shows no point, it goes on with the gain of its field's edge."""
    seen_x, seen_y, _ = jnp.broadcast_arrays(seen_x, seen_y, coefficients[..., :1, None])
    x, y = _search(*jax.lax.stop_gradient((seen_x, seen_y, coefficients)))
    # The search carries no derivative. One more step does, and by the inverse function theorem it is the right one.
    bend = _bend(x, y, coefficients)
    right, down = seen_x - bend.x, seen_y - bend.y
    last_right, last_down = bend.undo(right, down)
    is_reached = jnp.abs(last_right) + jnp.abs(last_down) < _REACHED
    gain = _gain_at_edge(jax.lax.stop_gradient(coefficients))
    return jnp.where(is_reached, x + last_right, seen_x / gain), jnp.where(is_reached, y + last_down, seen_y / gain)
