"""What each network is trained to do: a task is a function from parameters and a batch to a loss and a report."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, UInt8

from sphere_normals import losses
from sphere_normals.frames.example import Example
from sphere_normals.geometry.planes import invert
from sphere_normals.geometry.pooling import mean_pool
from sphere_normals.geometry.sphere import angles_from_vector, angular_distance, fixed_chart, ray_chart
from sphere_normals.geometry.vector import Vec3
from sphere_normals.losses import SHARES
from sphere_normals.models.config import ColorNetworkConfig, NetworkConfig
from sphere_normals.models.layers import Map
from sphere_normals.models.rgbd import Estimate, RGBDNetwork
from sphere_normals.models.vgg import color_network
from sphere_normals.outputs.pictures import CLASS_COLORS
from sphere_normals.synthetic.labels import boundaries
from sphere_normals.training.config import TrainConfig

type Scalar = Float[Array, ""]
type Figures = dict[str, Float[Array, "2"]]  # Each a sum and its count, so that they add up over devices and steps.


class Report(NamedTuple):
    figures: Figures
    picture: UInt8[Array, "h 3*w 3"]  # Of the first example: colour, answer and target.


type Task = Callable[[Any, Example], tuple[Scalar, Report]]


def _mean_where(values: Array, mask: Bool[Array, "..."]) -> Float[Array, "2"]:
    return jnp.stack([losses.pixel_mean(values, mask), mask.mean()])


def _total(terms: dict[str, Scalar], scores: Figures, color: Array, *pictures: Array) -> tuple[Scalar, Report]:
    """`pictures` are from 0 to 1."""
    total = sum(terms.values(), jnp.zeros(()))
    figures = {name: jnp.stack([value, 1.0]) for name, value in ({"loss": total} | terms).items()}
    panels = [
        color[0],
        *(jnp.broadcast_to(255 * picture[0], color.shape[1:]).astype(jnp.uint8) for picture in pictures),
    ]
    return total, Report(figures | scores, jnp.concatenate(panels, 1))


def _target_normals(batch: Example) -> tuple[Vec3, Bool[Array, "b h w"]]:
    """With a harmless stand-in where there is none."""
    target = Vec3.of(batch.target_normals)
    known = target.dot(target) > 0.25
    return target.where(known, 1.0), known


def _report_normals(terms: dict[str, Scalar], scores: Figures, normals: Vec3, batch: Any) -> tuple[Scalar, Report]:
    target, known = _target_normals(batch)
    degrees = jnp.degrees(angular_distance(jax.lax.stop_gradient(normals), target))
    scores = {
        "error_deg": _mean_where(degrees, known),
        "under_11.25": _mean_where(100.0 * (degrees < 11.25), known),
    } | scores
    return _total(terms, scores, batch.color, (1 - normals[:1].stack()) / 2, (1 - batch.target_normals) / 2)


def _paper_loss(head: str, direct: Vec3, target: Vec3, ray: Vec3) -> Map:
    if head == "vector":
        return (direct - target).map(jnp.abs).sum()
    chart = fixed_chart() if head == "fixed-angles" else ray_chart(ray)
    return losses.wrapped_angle_loss(*(angles_from_vector(chart.inward(normal)) for normal in (direct, target)))


def _color_only_loss(normals: Vec3, target: Vec3, known: Bool[Array, "b h w"], color: Array) -> Scalar:
    """Without it, the joint loss is met by copying the depth, and colour is hardly learned."""
    half_target = target.map(lambda part: mean_pool(part, 2))
    shown = color.max((1, 2, 3)) > 0
    return losses.pixel_mean(
        angular_distance(normals, half_target), (mean_pool(known * 1.0, 2) == 1) & shown[:, None, None]
    )


def rgbd_terms(estimate: Estimate, batch: Any, config: NetworkConfig, normal_loss: str) -> dict[str, Scalar]:
    """The RGB-D network's weighted losses, each a mean over every pixel of the batch."""
    target, known = _target_normals(batch)
    measured, has_depth = batch.depth > 0, batch.target_depth > 0
    scaled = has_depth & (estimate.depth > 0)
    depth, target_depth = jnp.where(scaled, estimate.depth, 1), jnp.where(has_depth, batch.target_depth, 1)
    angle = angular_distance(estimate.normals, target)
    if normal_loss == "paper":
        normal = {"normal": _paper_loss(config.head, estimate.normals, target, batch.camera.rays().direction)}
    else:
        direct = angular_distance(estimate.direct_normals, target)
        normal = {
            "normal": losses.tempered_angle_loss(angle, estimate.expected_error),
            "direct": SHARES.direct * losses.tempered_angle_loss(direct, estimate.expected_error),
        }
    errors = {name: jnp.where(known, values, 0) for name, values in normal.items()}
    depth_share = jnp.where(measured, SHARES.measured_depth, SHARES.hole_depth)
    errors["depth"] = jnp.where(scaled, losses.depth_loss(depth, target_depth) * depth_share, 0)
    weight: Any = 1.0
    if normal_loss != "paper":
        misled = measured & has_depth & (jnp.abs(batch.depth / target_depth - 1) > losses.MISLEADING)
        weight = losses.example_weight(errors["normal"] + errors["depth"]) * jnp.where(misled, SHARES.misled, 1)
    terms = {name: (weight * values).mean() for name, values in errors.items()}

    trust = losses.confidence_loss(estimate.confidence_logit, batch.depth, target_depth)
    terms["confidence"] = SHARES.confidence * losses.pixel_mean(trust, has_depth & measured)
    honesty = losses.calibration_loss(angle, estimate.expected_error)
    terms["calibration"] = SHARES.calibration * losses.pixel_mean(honesty, known)
    if config.depth_error:
        honesty = losses.depth_calibration_loss(
            jnp.abs(target_depth / depth - 1).clip(0, 1), estimate.relative_depth_error
        )
        terms["depth_calibration"] = SHARES.depth_calibration * losses.pixel_mean(honesty, scaled)
    if estimate.color_normals is not None:
        terms["color_only"] = SHARES.color_only * _color_only_loss(estimate.color_normals, target, known, batch.color)
    return terms


def _rgbd(network: RGBDNetwork, normal_loss: str, params: Any, batch: Any) -> tuple[Scalar, Report]:
    estimate: Any = network.apply(params, batch.color / 255, invert(batch.depth), batch.camera)
    scaled = (batch.target_depth > 0) & (estimate.depth > 0)
    off_mm = 1000 * jnp.abs(jax.lax.stop_gradient(estimate.depth) - batch.target_depth)
    scores = {"doubtful": jnp.stack([estimate.doubtful_share.mean(), 1.0]), "depth_mm": _mean_where(off_mm, scaled)}
    return _report_normals(rgbd_terms(estimate, batch, network.config, normal_loss), scores, estimate.normals, batch)


def _normals(normals: Vec3, batch: Any) -> tuple[Scalar, Report]:
    target, known = _target_normals(batch)
    return _report_normals({"normal": losses.pixel_mean(1 - normals.dot(target), known)}, {}, normals, batch)


def _segmentation(logits: Float[Array, "b h w 40"], batch: Any) -> tuple[Scalar, Report]:
    known, answer, colors = batch.labels > 0, logits.argmax(-1) + 1, jnp.asarray(CLASS_COLORS / 255)
    entropy = optax.softmax_cross_entropy(logits, jax.nn.one_hot(batch.labels.astype(jnp.int32) - 1, logits.shape[-1]))
    scores = {"accuracy": _mean_where(100.0 * (answer == batch.labels), known)}
    terms = {"classes": losses.pixel_mean(entropy, known)}
    return _total(terms, scores, batch.color, colors[answer[:1]], colors[batch.labels[:1]])


def _boundaries(logits: Float[Array, "b h w 6"], batch: Any) -> tuple[Scalar, Report]:
    """As in HED, the loss is summed over a picture's pixels and over all six outputs."""
    edge = jax.vmap(boundaries)(batch.instances)
    known = jnp.broadcast_to(batch.instances.any((1, 2), keepdims=True), edge.shape)
    outputs = jnp.moveaxis(logits, -1, 0)
    loss = losses.pixel_mean(losses.balanced_edge_loss(outputs, edge, known).sum(0), known) * edge[0].size
    found = outputs[-1] > 0
    scores = {"recall": _mean_where(100.0 * found, edge & known), "precision": _mean_where(100.0 * edge, found & known)}
    return _total({"edges": loss}, scores, batch.color, jax.nn.sigmoid(logits[:1, ..., -1:]), edge[..., None] * 1.0)


def make_task(config: TrainConfig) -> Task:
    network, dtype = config.network, jnp.dtype(config.precision)
    if isinstance(network, ColorNetworkConfig):
        judge: Any = {"normals": _normals, "segmentation": _segmentation, "boundaries": _boundaries}[network.task]

        def task(params: Any, batch: Example) -> tuple[Scalar, Report]:
            return judge(color_network(network, dtype).apply(params, batch.color / 255), batch)
    else:
        task = functools.partial(_rgbd, RGBDNetwork(network, dtype), config.normal_loss)
    return lambda params, batch: task(jax.tree.map(lambda leaf: leaf.astype(dtype), params), batch)
