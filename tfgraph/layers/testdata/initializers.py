"""Quantiles of what each of Keras' initializers draws."""

import json
import sys

import keras
import numpy as np

request = json.load(sys.stdin)
keras.utils.set_random_seed(1)
draws = [keras.initializers.get(json.loads(text))(request["Shape"]) for text in request["Initializers"]]
json.dump([np.quantile(values, request["Levels"]).tolist() for values in draws], sys.stdout)
