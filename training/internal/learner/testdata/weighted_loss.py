"""Computes each case of loss_test.go: Keras' binary cross-entropy, or TensorFlow's weighted one."""

import json
import sys

import keras
import tensorflow as tf


def compute(case):
    logits, targets = (tf.reshape(tf.constant(case[key], tf.float32), [-1, 3]) for key in ("Logits", "Targets"))
    with tf.GradientTape() as tape:
        tape.watch(logits)
        if case["Weights"]:
            smoothed = targets * (1 - case["Smoothing"]) + case["Smoothing"] / 2
            weights = tf.constant(case["Weights"], tf.float32)
            losses = tf.reduce_mean(tf.nn.weighted_cross_entropy_with_logits(smoothed, logits, weights), 1)
        else:
            losses = keras.losses.binary_crossentropy(targets, logits, from_logits=True)
    return {"Losses": losses.numpy().tolist(), "Gradient": tape.gradient(losses, logits).numpy().ravel().tolist()}


json.dump([compute(case) for case in json.load(sys.stdin)], sys.stdout)
