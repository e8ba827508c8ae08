"""keras_convert.py NAME MODEL FILE: converts Keras' application of that name to TFLite, with random weights.

Where Keras has none, it converts Staghorn's model.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

name, model, file = sys.argv[1], keras.models.load_model(sys.argv[2], compile=False), Path(sys.argv[3])
if hasattr(keras.applications, name):
    model = getattr(keras.applications, name)(weights=None, input_shape=model.input_shape[1:], classes=10)
for weight in model.trainable_weights:  # many start as zeros or ones, which the converter would drop
    weight.assign_add(np.random.default_rng(1).normal(0, 0.01, weight.shape).astype(np.float32))
one_image = keras.Input(model.input_shape[1:], batch_size=1)  # with an open batch, XNNPACK takes only parts, or fails
model = keras.Model(one_image, model(one_image))
partial = file.with_suffix(".partial")
partial.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
partial.rename(file)
