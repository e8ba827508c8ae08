"""Builds Keras' applications with random weights, and saves them as Keras' published files are laid out.

VGG19 is also saved as a SavedModel by Keras 2 and by Keras 3. With STAGHORN_ALL_APPLICATIONS set, the
siblings are built too, and Keras is asked which files it would download. STAGHORN_ONLY_APPLICATIONS is
a regular expression that picks rows by name.
"""

import contextlib
import inspect
import json
import os
import re
import sys
from pathlib import Path
from unittest import mock

import h5py
import keras
import numpy as np
import tf_keras

# Each row has a name, an image size, whether there is a top, and any further arguments.
ONE_OF_EACH_FAMILY = [
    ("VGG19", (64, 32), False, {}),
    ("ResNet50", (65, 48), True, {}),
    ("ResNet50V2", (65, 48), True, {}),
    ("Xception", (75, 80), True, {}),
    ("MobileNet", (67, 64), True, {"alpha": 0.3, "depth_multiplier": 2, "dropout": 0.5}),
    ("MobileNetV2", (67, 64), True, {}),
    ("DenseNet121", (64, 70), True, {}),
    ("InceptionV3", (107, 112), True, {}),
    ("InceptionResNetV2", (107, 112), True, {}),
    ("EfficientNetB0", (78, 65), True, {}),
    ("EfficientNetV2B0", (78, 65), True, {}),
    ("MobileNetV3Small", (78, 65), True, {}),
    ("ConvNeXtTiny", (66, 40), False, {"pooling": "avg"}),
]
SIBLINGS = [
    ("VGG16", (48, 40), False, {}),
    ("ResNet101", (65, 48), False, {}),
    ("ResNet152", (48, 65), True, {}),
    ("ResNet101V2", (65, 48), False, {}),
    ("ResNet152V2", (48, 65), True, {}),
    ("MobileNet", (128, 128), False, {"alpha": 0.75}),
    ("DenseNet169", (64, 70), False, {}),
    ("DenseNet201", (70, 64), True, {}),
    *[(f"EfficientNetB{i}", (65, 78), i % 2 == 0, {}) for i in range(1, 8)],
    *[(f"EfficientNetV2{size}", (65, 78), False, {}) for size in ["B2", "B3", "M"]],
    *[(f"EfficientNetV2{size}", (65, 78), True, {}) for size in ["S", "L"]],
    ("EfficientNetV2B1", (65, 78), False, {"include_preprocessing": False}),
    ("MobileNetV3Small", (65, 78), False, {"alpha": 0.75, "include_preprocessing": False}),
    ("MobileNetV3Small", (66, 78), True, {"minimalistic": True, "dropout_rate": 0}),
    ("MobileNetV3Large", (65, 78), True, {}),
    ("MobileNetV3Large", (66, 78), False, {"alpha": 0.75}),
    ("MobileNetV3Large", (67, 78), False, {"minimalistic": True}),
    ("MobileNetV3Large", (68, 78), True, {"alpha": 1.3}),
    ("ConvNeXtTiny", (40, 66), True, {}),
    ("ConvNeXtSmall", (40, 66), False, {"include_preprocessing": False}),
    ("ConvNeXtBase", (40, 66), False, {"pooling": "max"}),
    ("ConvNeXtLarge", (32, 32), True, {}),
    ("ConvNeXtXLarge", (32, 32), False, {}),
]

everything = bool(os.environ.get("STAGHORN_ALL_APPLICATIONS"))
folder = Path(json.load(sys.stdin))
random = np.random.default_rng(1)


def randomize(weight):
    shape = tuple(weight.shape)
    if len(shape) > 1:
        inputs = shape[0] * shape[1] if shape[-1] == 1 else np.prod(shape[:-1])
        return random.standard_normal(shape, "float32") * np.float32(np.sqrt(1.5 / inputs))
    around_one = weight.name in ("gamma", "moving_variance", "variance")
    return random.uniform(0.6, 1.1, shape) if around_one else random.uniform(-0.2, 0.2, shape)


def fit_statistics(model, images):
    """Without this, the image fades away in a deep stack of depthwise convolutions."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
    model(images, training=True)


def save_as_published(model, path):
    """Those files name their weights freely, and number the unnamed layers from 1."""
    with h5py.File(path, "w") as file:
        names = [layer.name.replace("conv2d", "convolution2d_1") for layer in model.layers]
        file.attrs["layer_names"] = np.array(names, dtype="S")
        for name, layer in zip(names, model.layers, strict=True):
            group = file.create_group(name)
            weight_names = [f"{name}_{'Wbzyx'[i]}_1:0" for i in range(len(layer.weights))]
            if hasattr(layer, "layers"):
                weight_names = [f"{inner.name}/{weight.name}:0" for inner in layer.layers for weight in inner.weights]
            group.attrs["weight_names"] = np.array(weight_names, dtype="S")
            for weight_name, values in zip(weight_names, layer.get_weights(), strict=True):
                group[weight_name] = values


class DownloadError(Exception):
    """Stops Keras where it would fetch a file, and holds the address and the hash."""


def published_file(name, size, top, further):
    """Returns nothing where Keras has no weights for the arguments."""

    def stop(fname, origin, file_hash="", **_):
        raise DownloadError({"Top": top, "URL": origin, "Hash": file_hash})

    with (
        mock.patch("keras.src.utils.file_utils.get_file", stop),
        mock.patch("keras.src.applications.imagenet_utils.obtain_input_shape", return_value=(*size, 3)),
        keras.StatelessScope(initialize_variables=False),
    ):
        try:
            getattr(keras.applications, name)(include_top=top, input_shape=(*size, 3), **further)
        except DownloadError as download:
            return download.args[0]
        except ValueError:
            return {"Top": top}


def preprocess_mode(name):
    pixel = np.array([[[[10.0, 100.0, 200.0]]]])
    module = getattr(keras.applications, getattr(keras.applications, name).__module__.split(".")[-1])
    prepared = module.preprocess_input(pixel.copy())
    for mode in ["caffe", "tf", "torch"]:
        if np.allclose(prepared, keras.applications.imagenet_utils.preprocess_input(pixel.copy(), mode=mode)):
            return mode
    return "none"


def make(name, size, top, further):
    keras.utils.clear_session(free_memory=False)
    arguments = {"weights": None, "include_top": top, "input_shape": (*size, 3), **further}
    model = getattr(keras.applications, name)(classifier_activation=None, **arguments)
    model.set_weights([randomize(weight) for weight in model.weights])
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()  # as load_weights does
    images = random.standard_normal((8, *size, 3), "float32")
    if preprocess_mode(name) == "none" and further.get("include_preprocessing", True):
        images = 128 + 50 * images
    if re.match("EfficientNet|MobileNet(V3|$)", name):
        fit_statistics(model, images)
    path = folder / f"{name}_{size[0]}.h5"
    save_as_published(model, path)
    if name == "VGG19":
        model.export(folder / "keras3", verbose=False)
        older = tf_keras.applications.VGG19(**arguments)
        older.set_weights(model.get_weights())
        older.save(folder / "keras2", save_format="tf")
    features = model(images[:2]).numpy()
    tops = [False] if "pooling" in further else [True, False]
    return {
        "Name": name,
        "Path": str(path),
        "Size": size,
        "Top": top,
        "Arguments": further,
        "Layers": [layer.name for layer in model.layers[1:]],
        "Weighted": [layer.name for layer in leaves(model) if layer.weights],
        "Parameters": " ".join(inspect.signature(getattr(keras.applications, name)).parameters),
        "Mode": preprocess_mode(name),
        "Files": [published_file(name, size, has_top, further) for has_top in tops if everything],
        "Image": images[0].ravel().tolist(),
        "Features": features[0].ravel().tolist(),
        "OfAnotherImage": features[1].ravel().tolist(),
    }


def leaves(model):
    for layer in model.layers:
        yield from leaves(layer) if hasattr(layer, "layers") else [layer]


with contextlib.redirect_stdout(sys.stderr):
    only = os.environ.get("STAGHORN_ONLY_APPLICATIONS", "")
    made = [make(*row) for row in ONE_OF_EACH_FAMILY + SIBLINGS * everything if re.search(only, row[0])]
json.dump({"Rows": [row[0] for row in ONE_OF_EACH_FAMILY + SIBLINGS], "Made": made}, sys.stdout)
