"""Runs each public model of public_test.go in the Python library that can load it."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from PIL import Image


def load(case):
    path = case["path"]
    if case.get("library") == "tensorflow":
        loaded = tf.saved_model.load(path)
        signature = loaded.signatures["serving_default"]
        shape = [-1, *signature.inputs[0].shape[1:]]
        return lambda x, training, loaded=loaded: next(iter(signature(tf.reshape(x, shape)).values()))
    if case.get("library") == "keras":
        return keras.models.load_model(path, compile=False)
    if case.get("architecture"):
        with open(case["architecture"]) as file:
            model = tf_keras.models.model_from_json(file.read())
        model.load_weights(path)
        return model
    return tf_keras.models.load_model(path, compile=False)


outputs = []
for case in json.load(sys.stdin):
    if "files" in case:
        pixels = np.array([Image.open(path) for path in case["files"]])
        images = ((pixels - case["mean"]) / case["std"]).astype("float32")
    else:
        images = np.fromfile(case["images"], "float32").reshape(case["shape"])
    outputs.append(np.ravel(load(case)(tf.constant(images), training=False)).tolist())
json.dump(outputs, sys.stdout)
