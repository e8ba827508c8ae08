"""Builds Keras' applications with random weights, and saves them as Keras' published files are laid out.

VGG19 is also saved as a SavedModel by Keras 2 and by Keras 3.
"""

import contextlib
import json
import sys
from pathlib import Path

import h5py
import keras
import numpy as np
import tf_keras

folder = Path(json.load(sys.stdin))
random = np.random.default_rng(1)


def randomize(weight):
    shape = tuple(weight.shape)
    if len(shape) > 1:
        inputs = shape[0] * shape[1] if shape[-1] == 1 else np.prod(shape[:-1])
        return random.standard_normal(shape, "float32") * np.float32(np.sqrt(1.5 / inputs))
    around_one = weight.name in ("gamma", "moving_variance")
    return random.uniform(0.6, 1.1, shape) if around_one else random.uniform(-0.2, 0.2, shape)


def save_as_published(model, path):
    """Those files name their weights freely, and number the unnamed layers from 1."""
    with h5py.File(path, "w") as file:
        names = [layer.name.replace("conv2d", "convolution2d_1") for layer in model.layers]
        file.attrs["layer_names"] = np.array(names, dtype="S")
        for name, layer in zip(names, model.layers, strict=True):
            group = file.create_group(name)
            weight_names = [f"{name}_{'Wbzyx'[i]}_1:0" for i in range(len(layer.weights))]
            group.attrs["weight_names"] = np.array(weight_names, dtype="S")
            for weight_name, values in zip(weight_names, layer.get_weights(), strict=True):
                group[weight_name] = values


def make(name, size, top):
    keras.utils.clear_session()
    arguments = {"weights": None, "include_top": top, "input_shape": (*size, 3)}
    model = getattr(keras.applications, name)(classifier_activation=None, **arguments)
    model.set_weights([randomize(weight) for weight in model.weights])
    path = folder / f"{name}.h5"
    save_as_published(model, path)
    if name == "VGG19":
        model.export(folder / "keras3", verbose=False)
        older = tf_keras.applications.VGG19(**arguments)
        older.set_weights(model.get_weights())
        older.save(folder / "keras2", save_format="tf")
    image = random.standard_normal((1, *size, 3), "float32")
    return {
        "Name": name,
        "Path": str(path),
        "Size": size,
        "Top": top,
        "Layers": [layer.name for layer in model.layers[1:]],
        "Image": image.ravel().tolist(),
        "Features": model(image).numpy().ravel().tolist(),
    }


with contextlib.redirect_stdout(sys.stderr):
    made = [
        make("VGG16", (48, 40), False),
        make("VGG19", (64, 32), False),
        make("ResNet50", (65, 48), True),
        make("Xception", (75, 80), True),
        make("MobileNetV2", (67, 64), True),
        make("DenseNet121", (64, 70), True),
        make("DenseNet169", (32, 35), False),
        make("DenseNet201", (35, 32), True),
    ]
json.dump(made, sys.stdout)
