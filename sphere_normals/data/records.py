"""The features of every data set, and a frame as a record of them. Images are PNG, so nothing is lost."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from jaxtyping import Float

from sphere_normals.data.labelled import LabelledFrame, absent
from sphere_normals.frames.example import Example
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.conventions import decode_normals, encode_normals
from sphere_normals.io.images import decode_png, encode_image

if TYPE_CHECKING:
    from tensorflow_datasets.features import FeaturesDict

FORMAT_VERSION = 1
IMAGES = {  # Channels, type and meaning.
    "color": (3, np.uint8, "RGB"),
    "depth": (1, np.uint16, "The sensor's z, in depth_units_per_metre; 0 in holes"),
    "target_depth": (1, np.uint16, "In target_depth_units_per_metre; 0 where unknown"),
    "target_normals": (3, np.uint16, "(normal + 1) / 2, with x right, y down and z forward; black where unknown"),
    "target_confidence": (1, np.uint8, "Of a plane fit, from 0 to 255"),
    "labels": (1, np.uint8, "NYUv2's 40 classes; 0 where unknown"),
    "instances": (1, np.uint16, "0 where unknown"),
}
# Unfiltered rows decode a third faster than OpenCV's usual ones, and a record is read far more often than written.
_QUICK_TO_READ = (cv2.IMWRITE_PNG_COMPRESSION, 3, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
_USUAL_UNITS = (1000, 4000, 5000, 10000)
_ROUNDING = 0.02  # Of a unit: more than float32 loses of a 16-bit number, on the way to metres and back.


def features() -> FeaturesDict:
    """Each image has its own size, and one that the source lacks is a single black pixel."""
    from tensorflow_datasets import features as tfds

    images = {
        name: tfds.Image(shape=(None, None, channels), dtype=dtype, encoding_format="png", doc=meaning)
        for name, (channels, dtype, meaning) in IMAGES.items()
    }
    return tfds.FeaturesDict(
        {
            **images,
            "id": tfds.Text(),
            "target_source": tfds.Text(doc="Where the target normals came from"),
            "intrinsics": tfds.Tensor(shape=(3, 3), dtype=np.float32, doc="K for the colour image"),
            "distortion": tfds.Tensor(shape=(8,), dtype=np.float32, doc="OpenCV's coefficients"),
            "depth_units_per_metre": tfds.Scalar(np.float32),
            "target_depth_units_per_metre": tfds.Scalar(np.float32),
        }
    )


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.abs(values - np.round(values)).max() < _ROUNDING)


def _as_integers(depth: Float[np.ndarray, "h w"]) -> tuple[np.ndarray, float]:
    """In the unit that the depth was measured in, if it is a usual one; else as finely as 16 bits allow."""
    finest = min(65534 / max(float(depth.max()), 1e-6), _USUAL_UNITS[-1])
    exact = (units for units in _USUAL_UNITS if units <= finest and _is_whole(depth * units))
    units = next(exact, finest)
    return np.round(depth * units).astype(np.uint16), units


def encode(frame: LabelledFrame) -> dict[str, Any]:
    example = frame.example
    depth, units = _as_integers(example.depth)
    target_depth, target_units = _as_integers(example.target_depth)
    confidence = absent() if frame.target_confidence is None else frame.target_confidence
    images = example._asdict() | {
        "depth": depth,
        "target_depth": target_depth,
        "target_normals": encode_normals(example.target_normals),
        "target_confidence": np.round(255 * confidence),
    }
    camera = example.camera.for_shape(example.color.shape)
    return {
        name: encode_image(images[name].astype(dtype, copy=False), ".png", _QUICK_TO_READ)
        for name, (_, dtype, _) in IMAGES.items()
    } | {
        "id": frame.name,
        "target_source": frame.target_source,
        "intrinsics": np.asarray(camera.matrix, np.float32),
        "distortion": camera.coefficients(),
        "depth_units_per_metre": units,
        "target_depth_units_per_metre": target_units,
    }


def decode(record: dict[str, Any]) -> LabelledFrame:
    """From a record whose images are still bytes."""
    color, depth, target_depth, normals, confidence, labels, instances = (decode_png(record[name]) for name in IMAGES)
    size = Size.of(color.shape)
    lens = record["distortion"] if record["distortion"].any() else None
    example = Example(
        color=color,
        depth=depth / np.float32(record["depth_units_per_metre"]),
        camera=Camera(record["intrinsics"], size.width, size.height, lens),
        target_depth=target_depth / np.float32(record["target_depth_units_per_metre"]),
        target_normals=decode_normals(normals),
        labels=labels,
        instances=instances,
    )
    trust = confidence / np.float32(255) if confidence.size > 1 else None
    return LabelledFrame(record["id"].decode(), example, record["target_source"].decode(), trust)
