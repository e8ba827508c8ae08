"""Builds Keras models, saves them, and gives their heat for every class, by Grad-CAM and by default."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from PIL import Image


def plain(x):
    x = layers.Conv2D(8, 3, activation="relu", name="first")(x)
    x = layers.MaxPooling2D()(x)
    x = layers.Conv2D(16, 3, activation="relu", activity_regularizer="l2", name="maps")(x)
    x = layers.Dropout(0.5)(layers.MaxPooling2D()(x))
    x = layers.Dense(12, activation="relu", kernel_regularizer="l2")(layers.Flatten()(x))
    return layers.Dense(3, activation="softmax")(x)


def sigmoid(x):
    x = layers.BatchNormalization()(layers.Conv2D(8, 3, strides=2, name="first")(x))
    x = layers.ReLU(name="maps")(x)
    return layers.Dense(1, activation="sigmoid")(layers.GlobalAveragePooling2D()(x))


def branched(x):
    x = layers.Conv2D(8, 3, padding="same", activation="relu")(x)
    y = layers.Conv2D(8, 3, padding="same", activation="relu", name="first")(x)
    y = layers.BatchNormalization()(layers.SeparableConv2D(8, 3, padding="same")(y))
    x = layers.Add(name="maps")([x, y])
    pooled = [layers.GlobalAveragePooling2D()(x), layers.GlobalMaxPooling2D()(x)]
    return layers.Dense(4)(layers.Concatenate()(pooled))


def depths(x):
    fine = layers.Conv2D(8, 3, padding="same", activation="relu", name="first")(x)
    coarse = layers.Conv2D(8, 3, 4, padding="same", activation="relu", name="maps")(fine)
    x = layers.Concatenate()([layers.GlobalAveragePooling2D()(y) for y in (fine, coarse)])
    return layers.Dense(5, activation="softmax")(layers.BatchNormalization()(x))


def local_margins(model, image):
    """Runs the head of `depths` on the features of each position alone, without any gradient."""
    read = keras.Model(model.input, [model.get_layer(name).output for name in ("first", "maps")])
    fine, coarse = read(image)
    grid = [2 * side for side in coarse.shape[1:3]]
    local = tf.concat([tf.image.resize(fine, grid, "area"), tf.image.resize(coarse, grid)], -1)
    logits = model.layers[-1](model.layers[-2](tf.reshape(local, (-1, 16)))).numpy()
    order = np.argsort(-model(image)[0])
    for index in range(len(order)):
        first, *others = (logits[:, index] - logits[:, i] for i in order[order != index][:3])
        for other in others:
            if np.minimum(first, other).max() > 0:
                first = np.minimum(first, other)
        values = np.maximum(first, 0)
        yield (values / (values.max() or 1)).tolist()


def heat(model, layer, image, index):
    both = keras.Model(model.input, [model.get_layer(layer).output, model.output])
    with tf.GradientTape() as tape:
        maps, logits = both(image)
        score = logits[:, index] if logits.shape[1] > 1 else logits[:, 0] * (2 * index - 1)
    weights = tf.reduce_mean(tape.gradient(score, maps), axis=(0, 1, 2))
    values = np.maximum(maps[0].numpy() @ weights.numpy(), 0)
    return (values / (values.max() or 1)).ravel().tolist()


folder = json.load(sys.stdin)
keras.utils.set_random_seed(1)
random = np.random.default_rng(1)
pixels = random.integers(0, 256, (20, 28, 3), dtype=np.uint8)
Image.fromarray(pixels).save(f"{folder}/photo.png")
cases = []
for build in plain, sigmoid, branched, depths:
    source = keras.Input(pixels.shape)
    model = keras.Model(source, build(layers.Rescaling(1 / 255)(source)))
    for weight in model.weights:
        if weight.ndim == 1:
            weight.assign_add(random.uniform(0, 0.2, weight.shape))
    model.save(f"{folder}/{build.__name__}.keras")
    model.layers[-1].activation = keras.activations.linear
    image = tf.constant(pixels[None], tf.float32)
    for layer in "maps", "first":
        heats = [heat(model, layer, image, i) for i in range(max(2, model.output.shape[1]))]
        cases.append({"Model": build.__name__, "Layer": layer, "Read": layer, "Heats": heats})
cases.append({"Model": "depths", "Read": "first, maps", "Heats": list(local_margins(model, image))})
json.dump(cases, sys.stdout)
