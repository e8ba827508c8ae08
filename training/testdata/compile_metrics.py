"""Keras' metrics on the cases of callbacks_test.go."""

import json
import sys

import numpy as np
from keras import metrics


def measure(case):
    probabilities = np.reshape(np.float32(case["Probabilities"]), (-1, case["Outputs"]))
    targets = np.reshape(case["Targets"], (len(probabilities), -1))[:, -case["Outputs"] :]
    gauges = {"precision": metrics.Precision(), "recall": metrics.Recall(0.3), "auc": metrics.AUC()}
    gauges["accuracy"] = metrics.BinaryAccuracy()
    if case["Outputs"] > 1:
        gauges["accuracy"] = metrics.CategoricalAccuracy()
        gauges["top_k_categorical_accuracy"] = metrics.TopKCategoricalAccuracy(2)
    return {name: float(gauge(targets, probabilities)) for name, gauge in gauges.items()}


json.dump([measure(case) for case in json.load(sys.stdin)], sys.stdout)
