"""Runs each layer of random_test.go in training mode, in Keras 2, whose ranges may have no width."""

import json
import sys

import numpy as np
import tf_keras

request = json.load(sys.stdin)
images = np.reshape(request["images"], request["shape"]).astype("float32")
outputs = []
for spec in request["layers"]:
    ((name, args),) = spec.items()
    outputs.append(np.ravel(getattr(tf_keras.layers, name)(**args)(images, training=True)).tolist())
json.dump(outputs, sys.stdout)
