"""The tuned tf.data pipeline that Staghorn is timed against."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def decoded(paths: Sequence[str], labels: Any, shape: Sequence[int]) -> Any:
    """Returns uint8 images of a (height, width, channels) shape with their labels, decoded in parallel and cached."""

    def load(path: Any, label: Any) -> tuple[Any, Any]:
        image = tf.io.decode_jpeg(tf.io.read_file(path), channels=shape[2])
        return tf.image.resize(image, shape[:2], method="nearest"), label

    return tf.data.Dataset.from_tensor_slices((list(paths), labels)).map(load, tf.data.AUTOTUNE).cache()


def split_of(run: Path, split: str, model: Any) -> Any:
    """Returns the images of one split of a Staghorn run as a Keras model takes them, already in the cache."""
    with open(run / "splits.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    classes = sorted({row["label"] for row in rows})
    chosen = [row for row in rows if row["split"] == split]
    targets = np.eye(len(classes), dtype="float32")[[classes.index(row["label"]) for row in chosen]]
    images = decoded([row["filepath"] for row in chosen], targets[:, -model.output_shape[1] :], model.input_shape[1:])
    for _ in images.batch(256):
        pass
    return images


def batches(images: Any, size: int, augment: Mapping[str, Any], scale: float = 1 / 255) -> Any:
    """Returns float32 batches, each augmented by one op. augment has ImageDataGenerator's names."""

    def prepare(batch: Any, labels: Any) -> tuple[Any, Any]:
        return tf.cast(warp(batch, augment) if augment else batch, tf.float32) * scale, labels

    return images.batch(size).map(prepare, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def warp(images: Any, augment: Mapping[str, Any]) -> Any:
    def within(limit: float) -> Any:
        return tf.random.uniform([tf.shape(images)[0]], -limit, limit)

    height, width = images.shape[1:3]
    zoom = augment.get("zoom_range", 0)
    zoom = zoom[1] - 1 if isinstance(zoom, list) else zoom
    angle, shear = (within(math.radians(augment.get(key, 0))) for key in ("rotation_range", "shear_range"))
    zoom_x, zoom_y = 1 + within(zoom), 1 + within(zoom)
    if augment.get("horizontal_flip"):
        zoom_x *= tf.sign(within(1))
    a, b = tf.cos(angle) * zoom_x, -tf.sin(angle + shear) * zoom_y
    c, d = tf.sin(angle) * zoom_x, tf.cos(angle + shear) * zoom_y
    centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
    x = centre_x * (1 - a) - centre_y * b + within(augment.get("width_shift_range", 0) * width)
    y = centre_y * (1 - d) - centre_x * c + within(augment.get("height_shift_range", 0) * height)
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.stack([a, b, x, c, d, y, 0 * x, 0 * x], 1),
        output_shape=[height, width],
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )
