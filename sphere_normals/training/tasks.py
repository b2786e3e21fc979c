"""What each network is trained to do: a task is a function from parameters and a batch to a loss and a report."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple, cast

import flax.linen as nn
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
from sphere_normals.metrics import ANGLES_DEG
from sphere_normals.models.config import ColorNetworkConfig, HeadForm, NetworkConfig
from sphere_normals.models.layers import Map, Params
from sphere_normals.models.rgbd import Estimate, RGBDNetwork
from sphere_normals.models.vgg import color_network
from sphere_normals.outputs.pictures import CLASS_COLORS
from sphere_normals.synthetic.labels import boundaries
from sphere_normals.training import winograd
from sphere_normals.training.config import NormalLoss, TrainConfig

type Scalar = Float[Array, ""]
type Terms = dict[str, Scalar]  # Weighted losses, which are both summed and logged.
type Figures = dict[str, Float[Array, "2"]]  # Each a sum and its count, so that they add up over devices and steps.


class StepReport(NamedTuple):
    figures: Figures
    picture: UInt8[Array, "h 3*w 3"]  # Of the first example: colour, answer and target.


type Task = Callable[[Params, Example[Array]], tuple[Scalar, StepReport]]


def _mean_where(values: Array, mask: Bool[Array, "..."]) -> Float[Array, "2"]:
    return jnp.stack([losses.pixel_mean(values, mask), mask.mean()])


def _total(terms: Terms, scores: Figures, color: Array, *pictures: Array) -> tuple[Scalar, StepReport]:
    """`pictures` are from 0 to 1."""
    total = sum(terms.values(), jnp.zeros(()))
    figures = {name: jnp.stack([value, 1.0]) for name, value in ({"loss": total} | terms).items()}
    panels = [
        color[0],
        *(jnp.broadcast_to(255 * picture[0], color.shape[1:]).astype(jnp.uint8) for picture in pictures),
    ]
    return total, StepReport(figures | scores, jnp.concatenate(panels, 1))


def _target_normals(batch: Example[Array]) -> tuple[Vec3, Bool[Array, "b h w"]]:
    """With a harmless stand-in where there is none."""
    target = Vec3.of(batch.target_normals)
    known = target.dot(target) > losses.KNOWN_NORMAL
    return target.where(known, 1.0), known


def _report_normals(terms: Terms, scores: Figures, normals: Vec3, batch: Example[Array]) -> tuple[Scalar, StepReport]:
    target, known = _target_normals(batch)
    degrees = jnp.degrees(angular_distance(jax.lax.stop_gradient(normals), target))
    close_deg = ANGLES_DEG[0]
    scores = {
        "error_deg": _mean_where(degrees, known),
        f"under_{close_deg}": _mean_where(100.0 * (degrees < close_deg), known),
    } | scores
    return _total(terms, scores, batch.color, (1 - normals[:1].stack()) / 2, (1 - batch.target_normals) / 2)


def _paper_loss(head: HeadForm, direct: Vec3, target: Vec3, ray: Vec3) -> Map:
    if head == "vector":
        return (direct - target).map(jnp.abs).sum()
    chart = fixed_chart() if head == "fixed-angles" else ray_chart(ray)
    return losses.wrapped_angle_loss(*(angles_from_vector(chart.inward(normal)) for normal in (direct, target)))


def _color_only_loss(normals: Vec3, target: Vec3, known: Bool[Array, "b h w"], color: Array) -> Scalar:
    """Without it, the joint loss is met by copying the depth, and colour is hardly learned."""
    half_target = target.map(lambda part: mean_pool(part, 2))
    has_color = color.max((1, 2, 3)) > 0
    all_known = mean_pool(known * 1.0, 2) == 1
    return losses.pixel_mean(angular_distance(normals, half_target), all_known & has_color[:, None, None])


class _Comparison(NamedTuple):
    """An estimate beside its targets, with harmless stand-ins where either is missing."""

    target: Vec3
    known: Bool[Array, "b h w"]  # Where there is a target normal.
    angle: Map
    depth: Map
    target_depth: Map
    scaled: Bool[Array, "b h w"]  # Where there is a target depth, and the frame has a measurement to give the scale.
    checked: Bool[Array, "b h w"]  # Where the sensor's depth has a target.
    sensor_error: Map  # Relative.


def _compare(estimate: Estimate, batch: Example[Array]) -> _Comparison:
    target, known = _target_normals(batch)
    has_target = batch.target_depth > 0
    scaled = has_target & (estimate.depth > 0)
    target_depth = jnp.where(has_target, batch.target_depth, 1)
    return _Comparison(
        target=target,
        known=known,
        angle=angular_distance(estimate.normals, target),
        depth=jnp.where(scaled, estimate.depth, 1),
        target_depth=target_depth,
        scaled=scaled,
        checked=has_target & (batch.depth > 0),
        sensor_error=jnp.abs(batch.depth / target_depth - 1),
    )


def _depth_errors(compared: _Comparison, batch: Example[Array]) -> Map:
    share = jnp.where(batch.depth > 0, SHARES.measured_depth, SHARES.hole_depth)
    return jnp.where(compared.scaled, losses.depth_loss(compared.depth, compared.target_depth) * share, 0)


def _paper_terms(estimate: Estimate, compared: _Comparison, batch: Example[Array], head: HeadForm) -> Terms:
    """For normals and depth, with every example and pixel weighed alike."""
    normal = _paper_loss(head, estimate.normals, compared.target, batch.camera.rays().direction)
    return {"normal": losses.pixel_mean(normal, compared.known), "depth": _depth_errors(compared, batch).mean()}


def _tempered_terms(estimate: Estimate, compared: _Comparison, batch: Example[Array]) -> Terms:
    """For normals and depth, with less weight on hopeless examples and pixels, and more where the sensor misleads."""
    final = losses.tempered_angle_loss(compared.angle, estimate.expected_error_rad)
    direct_angle = angular_distance(estimate.direct_normals, compared.target)
    direct = losses.tempered_angle_loss(direct_angle, estimate.expected_error_rad)
    errors = {
        "normal": jnp.where(compared.known, final, 0),
        "direct": jnp.where(compared.known, SHARES.direct * direct, 0),
        "ripple": SHARES.ripple * losses.ripple_loss(estimate.normals - compared.target, compared.known),
        "depth": _depth_errors(compared, batch),
    }
    misled = compared.checked & (compared.sensor_error > losses.MISLEADING)
    weight = losses.example_weight(errors["normal"] + errors["depth"]) * jnp.where(misled, SHARES.misled, 1)
    return {name: (weight * values).mean() for name, values in errors.items()}


def _doubt_terms(estimate: Estimate, compared: _Comparison, with_depth_error: bool) -> Terms:
    """For what the network says of the sensor's errors, and of its own."""
    confidence = losses.confidence_loss(estimate.confidence_logit, compared.sensor_error)
    angle = losses.displaced_error(compared.angle, compared.known)
    calibration = losses.calibration_loss(angle, estimate.expected_error_rad)
    terms = {
        "confidence": SHARES.confidence * losses.pixel_mean(confidence, compared.checked),
        "calibration": SHARES.calibration * losses.pixel_mean(calibration, compared.known),
    }
    if with_depth_error:
        error = losses.displaced_error(jnp.abs(compared.target_depth / compared.depth - 1).clip(0, 1), compared.scaled)
        calibration = losses.depth_calibration_loss(error, estimate.relative_depth_error)
        terms["depth_calibration"] = SHARES.depth_calibration * losses.pixel_mean(calibration, compared.scaled)
    return terms


def rgbd_terms(estimate: Estimate, batch: Example[Array], config: NetworkConfig, normal_loss: NormalLoss) -> Terms:
    """The RGB-D network's weighted losses, each a mean over every pixel of the batch."""
    compared = _compare(estimate, batch)
    if normal_loss == "paper":
        terms = _paper_terms(estimate, compared, batch, config.head)
    else:
        terms = _tempered_terms(estimate, compared, batch)
    terms |= _doubt_terms(estimate, compared, config.depth_error)
    if estimate.color_normals is not None:
        color_only = _color_only_loss(estimate.color_normals, compared.target, compared.known, batch.color)
        terms["color_only"] = SHARES.color_only * color_only
    return terms


def _rgbd(
    network: RGBDNetwork, normal_loss: NormalLoss, params: Params, batch: Example[Array]
) -> tuple[Scalar, StepReport]:
    # Accelerators choose their own algorithms, and bfloat16 has too few digits for Winograd's sums.
    suits_winograd = jax.default_backend() == "cpu" and network.dtype == jnp.float32
    with nn.intercept_methods(winograd.in_place_of_convolutions) if suits_winograd else contextlib.nullcontext():
        estimate = cast(Estimate, network.apply(params, batch.color / 255, invert(batch.depth), batch.camera))
    scaled = (batch.target_depth > 0) & (estimate.depth > 0)
    off_mm = 1000 * jnp.abs(jax.lax.stop_gradient(estimate.depth) - batch.target_depth)
    scores = {"doubtful": jnp.stack([estimate.doubtful_share.mean(), 1.0]), "depth_mm": _mean_where(off_mm, scaled)}
    return _report_normals(rgbd_terms(estimate, batch, network.config, normal_loss), scores, estimate.normals, batch)


def _normals(normals: Vec3, batch: Example[Array]) -> tuple[Scalar, StepReport]:
    target, known = _target_normals(batch)
    return _report_normals({"normal": losses.pixel_mean(1 - normals.dot(target), known)}, {}, normals, batch)


def _segmentation(logits: Float[Array, "b h w 40"], batch: Example[Array]) -> tuple[Scalar, StepReport]:
    known = batch.labels > 0
    answer = logits.argmax(-1) + 1  # Class 0 is unlabelled, and has no logit.
    colors = jnp.asarray(CLASS_COLORS / 255)
    entropy = optax.softmax_cross_entropy(logits, jax.nn.one_hot(batch.labels.astype(jnp.int32) - 1, logits.shape[-1]))
    scores = {"accuracy": _mean_where(100.0 * (answer == batch.labels), known)}
    terms = {"classes": losses.pixel_mean(entropy, known)}
    return _total(terms, scores, batch.color, colors[answer[:1]], colors[batch.labels[:1]])


def _boundaries(logits: Float[Array, "b h w 6"], batch: Example[Array]) -> tuple[Scalar, StepReport]:
    """As in HED, the loss is summed over a picture's pixels and over all six outputs."""
    edge = jax.vmap(boundaries)(batch.instances)
    known = jnp.broadcast_to(batch.instances.any((1, 2), keepdims=True), edge.shape)
    outputs = jnp.moveaxis(logits, -1, 0)
    loss = losses.pixel_mean(losses.balanced_edge_loss(outputs, edge, known).sum(0), known) * edge[0].size
    found = outputs[-1] > 0
    scores = {"recall": _mean_where(100.0 * found, edge & known), "precision": _mean_where(100.0 * edge, found & known)}
    return _total({"edges": loss}, scores, batch.color, jax.nn.sigmoid(logits[:1, ..., -1:]), edge[..., None] * 1.0)


_JUDGES: dict[str, Callable[..., tuple[Scalar, StepReport]]] = {
    "normals": _normals,
    "segmentation": _segmentation,
    "boundaries": _boundaries,
}


def make_task(config: TrainConfig) -> Task:
    network = config.network
    dtype = jnp.dtype(config.precision)

    def task(params: Params, batch: Example[Array]) -> tuple[Scalar, StepReport]:
        params = jax.tree.map(lambda leaf: leaf.astype(dtype), params)
        if isinstance(network, ColorNetworkConfig):
            return _JUDGES[network.task](color_network(network, dtype).apply(params, batch.color / 255), batch)
        return _rgbd(RGBDNetwork(network, dtype), config.normal_loss, params, batch)

    return task
