"""Has Keras 2 and Keras 3 save classifiers on their applications, or loads Staghorn's exports of them.

The applications are miniatures, made of Keras' own blocks, unless STAGHORN_ALL_APPLICATIONS is set.
STAGHORN_ONLY_APPLICATIONS is a regular expression that picks them by name.
"""

import contextlib
import importlib
import json
import os
import re
import sys
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import tf_keras

request = json.load(sys.stdin)
os.chdir(request["Dir"])
random = np.random.default_rng(0)
SHAPE = (75, 75, 3)
images = random.uniform(0, 255, (2, *SHAPE)).astype("float32")
images[1] /= 2
BASE = {"include_top": False, "weights": None, "input_shape": SHAPE}


def source(k, name):
    return importlib.import_module(f"{k.__name__}.src.applications.{name}")


@contextlib.contextmanager
def without_download(k):
    """EfficientNet has a further layer with weights="imagenet"."""
    files = "keras.src.utils.file_utils" if k is keras else "tf_keras.src.utils.data_utils"
    with mock.patch(files + ".get_file"), mock.patch.object(k.Model, "load_weights"):
        yield {**BASE, "weights": "imagenet"}


def small_convnext(k):
    return source(k, "convnext").ConvNeXt([2, 1, 0, 0], [4, 8, 12, 16], drop_path_rate=0.5, **BASE)


def small_efficientnet(k):
    module = source(k, "efficientnet")
    named = {"weights_name": "b0"} if k is keras else {"model_name": "efficientnetb0"}
    with without_download(k) as base:
        return module.EfficientNet(0.1, 1, 224, blocks_args=module.DEFAULT_BLOCKS_ARGS[1:2], **named, **base)


def small_mobilenet_v3(k):
    module = source(k, "mobilenet_v3")

    def stack(x, kernel, activation, se_ratio):
        return module._inverted_res_block(x, 2, 16, kernel, 1, se_ratio, activation, 1)

    return module.MobileNetV3(stack, 16, **BASE)


def small_inception_resnet(k):
    module, inputs = source(k, "inception_resnet_v2"), k.Input(SHAPE)
    module.layers = k.layers  # Keras 2 sets it when it builds the whole model
    x = k.layers.Conv2D(8, 8, strides=8)(k.layers.Rescaling(1 / 127.5, -1)(inputs))
    return k.Model(inputs, module.inception_resnet_block(x, 0.17, "block35", 1))


def whole(name):
    def make(k):
        with without_download(k) as base:
            return getattr(k.applications, name)(**base)

    return make


MINIATURES = [small_convnext, small_efficientnet, small_mobilenet_v3, small_inception_resnet]
SCALING_THEMSELVES = ["ConvNeXtTiny", "EfficientNetB0", "EfficientNetV2B0", "EfficientNetV2S", "MobileNetV3Small"]
OTHERS = ["DenseNet121", "InceptionV3", "InceptionResNetV2", "MobileNet", "ResNet101", "ResNet50V2"]


def randomize(weight):
    shape, name = tuple(weight.shape), weight.name.split("/")[-1].split(":")[0]
    if len(shape) > 1:
        inputs = shape[0] * shape[1] if shape[-1] == 1 else np.prod(shape[:-1])
        return random.standard_normal(shape, "float32") * np.float32(np.sqrt(1.5 / inputs))
    around_one = name in ("gamma", "moving_variance", "variance")
    return random.uniform(0.6, 1.1, shape) if around_one else random.uniform(-0.2, 0.2, shape)


def save(k, name, make):
    """Saves a classifier with the base nested in it, and one with the same layers side by side."""
    base = make(k)
    pool, dense = k.layers.GlobalAveragePooling2D(), k.layers.Dense(4)
    inputs = k.Input(SHAPE)
    nested = k.Model(inputs, dense(pool(base(k.layers.RandomFlip()(inputs)))))
    nested.set_weights([randomize(weight) for weight in nested.weights])
    for layer in base.layers:
        if isinstance(layer, k.layers.Normalization):
            layer.finalize_state()
        elif isinstance(layer, k.layers.BatchNormalization):
            layer.momentum = 0.0
    if re.match("EfficientNet|MobileNet", name):  # without fitted statistics, the image would fade away in these
        base(images, training=True)
    stem = f"{name}_{k.__name__}"
    for ending in [".h5", ".keras"]:
        nested.save(stem + "_nested" + ending)
        k.Model(base.input, dense(pool(base.output))).save(stem + ending)
    nested.save_weights(stem + ".weights.h5")
    Path(stem + ".json").write_text(nested.to_json())
    outputs = np.asarray(nested(images, training=False)).ravel().tolist()
    return {"Name": name, "Stem": stem, "ScalesItself": name not in OTHERS, "Outputs": outputs}


def save_all():
    makers = {make.__name__: make for make in MINIATURES}
    if os.environ.get("STAGHORN_ALL_APPLICATIONS"):
        makers |= {name: whole(name) for name in SCALING_THEMSELVES + OTHERS}
    picked = [name for name in makers if re.search(os.environ.get("STAGHORN_ONLY_APPLICATIONS", ""), name)]
    saved = [save(k, name, makers[name]) for name in picked for k in [keras, tf_keras]]
    return {"Images": images.ravel().tolist(), "Saved": saved}


def run_exports(stem):
    loaded = [k.models.load_model(stem + end) for k, end in [(keras, ".keras"), (keras, ".h5"), (tf_keras, ".h5")]]
    return [np.asarray(model(images, training=False)).ravel().tolist() for model in loaded]


with contextlib.redirect_stdout(sys.stderr):
    reply = {stem: run_exports(stem) for stem in request["Exports"]} if "Exports" in request else save_all()
json.dump(reply, sys.stdout)
