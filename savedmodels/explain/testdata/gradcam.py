"""Builds Keras models, saves them, and gives their Grad-CAM heat for every class."""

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
for build in plain, sigmoid, branched:
    source = keras.Input(pixels.shape)
    model = keras.Model(source, build(layers.Rescaling(1 / 255)(source)))
    for weight in model.weights:
        if weight.ndim == 1:
            weight.assign_add(random.uniform(0, 0.2, weight.shape))
    model.save(f"{folder}/{build.__name__}.keras")
    model.layers[-1].activation = keras.activations.linear
    for layer in "maps", "first":
        image = tf.constant(pixels[None], tf.float32)
        heats = [heat(model, layer, image, i) for i in range(max(2, model.output.shape[1]))]
        cases.append({"Model": build.__name__, "Layer": layer, "Heats": heats})
json.dump(cases, sys.stdout)
