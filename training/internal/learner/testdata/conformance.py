"""Builds each trial of conformance_test.go in Keras 3, and reports what Keras computes."""

import json
import sys

import keras
import numpy as np
import tensorflow as tf


def unpack(spec):
    if isinstance(spec, str):
        return spec, {}
    ((name, args),) = spec.items()
    return name, dict(args)


def create(module, spec):
    name, args = unpack(spec)
    args.pop("inputs", None)
    for key, value in args.items():
        if key == "learning_rate" and isinstance(value, dict):
            args[key] = create(keras.optimizers.schedules, value)
        elif key.endswith("_regularizer"):
            args[key] = keras.regularizers.get(value)
    return getattr(module, name)(**args)


def call(layer, inputs):
    if isinstance(layer, keras.layers.MultiHeadAttention):
        return layer(*(inputs if len(inputs) > 1 else inputs * 2))
    return layer(inputs if len(inputs) > 1 else inputs[0])


def flat(values):
    return np.asarray(values, dtype=np.float64).ravel().tolist()


def observe(trial):
    keras.utils.clear_session(free_memory=False)
    written = trial["written"]
    x = start = keras.Input(trial["input"])
    outputs, stack = {"input_layer": start}, []
    for spec in written["layers"] + written["head"]:
        names = unpack(spec)[1].get("inputs")
        stack.append(create(keras.layers, spec))
        inputs = [outputs[name] for name in names] if names else [x]
        x = outputs[stack[-1].name] = call(stack[-1], inputs)
    own_layers = stack[: len(written["layers"])]
    body, whole = keras.Model(start, own_layers[-1].output), keras.Model(start, x)
    weights = [weight for layer in stack for weight in layer.weights]
    before = [
        np.reshape(values, w.shape).astype(w.dtype) for w, values in zip(weights, trial["weights"] or [], strict=True)
    ]
    batches = np.reshape(trial["batches"], (len(trial["batches"]), -1, *trial["input"])).astype("float32")

    def reset():
        for weight, values in zip(weights, before, strict=True):
            weight.assign(values)
        for layer in stack:
            getattr(layer, "finalize_state", bool)()

    reset()
    seen = {"inference": flat(body(batches[0], training=False))}
    seen["prediction"] = seen["inference"]
    first = tf.constant(batches[0])
    with tf.GradientTape() as tape:
        tape.watch(first)
        output = body(first, training=not trial["random"])
        logits = getattr(output, "_keras_logits", output)
        if len(output.shape) > 2 and not isinstance(own_layers[-1], keras.layers.Dense | keras.layers.Activation):
            logits = output
        penalty = tf.add_n([tf.zeros(()), *body.losses])
        total = tf.reduce_sum(tf.reshape(logits, [-1]) * trial["cotangent"]) + penalty
    trained = [weight for layer in own_layers for weight in layer.trainable_weights]
    gradients = tape.gradient(total, [first, *trained])
    seen |= {"output": flat(output), "penalty": flat(penalty), "input gradient": flat(gradients[0])}
    seen |= {f"gradient {i}": flat(gradient) for i, gradient in enumerate(gradients[1:])}
    if trial["random"]:
        return seen

    reset()
    loss, optimizer = create(keras.losses, written["loss"]), create(keras.optimizers, written["optimizer"])
    whole.compile(optimizer, loss, run_eagerly=True)
    labels = np.array(trial["labels"])
    targets = np.eye(x.shape[-1])[labels] if x.shape[-1] > 1 and "sparse" not in loss.name else labels[..., None]
    seen["evaluation loss"] = flat(whole.test_on_batch(batches[0], targets[0]))
    class_weight = dict(enumerate(trial["class_weights"])) if trial["class_weights"] else None
    seen["training loss"] = []
    for images, target in zip(batches, targets, strict=True):
        whole.reset_metrics()
        seen["training loss"] += flat(whole.train_on_batch(images, target, class_weight=class_weight))
    optimizer.finalize_variable_values(whole.trainable_weights)
    return seen | {f"change {i}": flat(weight.numpy() - before[i]) for i, weight in enumerate(weights)}


json.dump([observe(trial) for trial in json.load(sys.stdin)], sys.stdout)
