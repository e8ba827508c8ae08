"""Has Keras write models, and reports what its fit changes in them and what they compute."""

import contextlib
import json
import os
import sys
from pathlib import Path

import keras
import numpy as np
import tf_keras

os.chdir(json.load(sys.stdin))
random = np.random.default_rng(0)
images = random.random((4, 8, 8, 3)).astype("float32")
changes, outputs = {}, {}


def leaves(model):
    for layer in model.layers:
        yield from leaves(layer) if hasattr(layer, "layers") else [layer]


def changed_by_fit(model):
    layers = {layer.name: layer for layer in leaves(model)}
    watched = {
        "kernel": layers["conv"].kernel,
        "gamma": layers["norm"].gamma,
        "moving_mean": layers["norm"].moving_mean,
    }
    before = {name: weight.numpy().copy() for name, weight in watched.items()}
    model.compile("sgd", "categorical_crossentropy", run_eagerly=True)
    model.train_on_batch(images, np.eye(4, dtype="float32"))
    found = [name for name, weight in watched.items() if np.any(weight.numpy() != before[name])]
    drops = np.any(model(images, training=True).numpy() != model(images, training=True).numpy())
    return " ".join(found + ["dropout"] * int(drops))


def fine_tuned(k, kind):
    k.utils.set_random_seed(1)
    inputs, base_inputs = k.Input((8, 8, 3)), k.Input((8, 8, 3))
    conv, norm, dropout = (
        k.layers.Conv2D(2, 3, name="conv"),
        k.layers.BatchNormalization(name="norm"),
        k.layers.Dropout(0.5, name="dropout"),
    )
    if kind == "layer":
        x = dropout(norm(conv(inputs), training=False))
    else:
        base = k.Model(base_inputs, dropout(norm(conv(base_inputs))))
        if kind == "thawed":
            base.trainable = False
            conv.trainable = True
        x = base(inputs, training=False) if kind == "base" else base(inputs)
    return k.Model(inputs, k.layers.Dense(4, activation="softmax")(k.layers.Flatten()(x)))


def write_fine_tuned():
    for version, k in {"k2": tf_keras, "k3": keras}.items():
        for kind in ["plain", "base", "layer", "thawed"]:
            model, name = fine_tuned(k, kind), f"{version}_{kind}"
            model.save(name + ".h5")
            model.save(name + ".keras")
            if name == "k2_base":
                model.save(name, save_traces=False)
            changes[name] = changed_by_fit(model)


def classifier(dtype="float32"):
    keras.utils.set_random_seed(2)
    base = keras.Sequential(
        [
            keras.layers.Conv2D(4, 3, dtype=dtype),
            keras.layers.Flatten(),
            keras.layers.Dense(5, use_bias=False, dtype=dtype),
        ]
    )
    model = keras.Sequential([keras.Input((8, 8, 3)), base, keras.layers.Dense(3, dtype=dtype)])
    return randomized(model, model.weights)


def randomized(model, weights):
    for weight in weights:
        weight.assign(keras.ops.cast(random.uniform(-0.5, 0.5, weight.shape), weight.dtype))
    return model


def record(model, name, endings=(".keras", ".h5")):
    for ending in endings:
        model.save(name + ending)
    outputs[name] = np.ravel(keras.ops.cast(model(images), "float32")).tolist()


def record_in_float32(model, name):
    """Records what Keras computes from the model's weights without rounding any activation."""
    plain = classifier()
    for target, layer in zip(leaves(plain), leaves(model), strict=True):
        if layer.weights:
            kernel = keras.ops.cast(layer.kernel, "float32") / getattr(layer, "kernel_scale", 1)
            target.set_weights([kernel] + ([keras.ops.cast(layer.bias, "float32")] if layer.use_bias else []))
    record(plain, name + " in float32", ())


def write_stored_forms():
    model = classifier("bfloat16")
    record(model, "bfloat16")
    record_in_float32(model, "bfloat16")

    model = classifier()
    model.quantize("int8")
    record(model, "int8")
    record_in_float32(model, "int8")
    for mode in ["int4", "float8"]:
        model = classifier()
        model.quantize(mode)
        model.save(mode + ".keras")

    model = classifier()
    Path("before_lora.json").write_text(model.to_json())
    for layer in leaves(model):
        if layer.weights:
            layer.enable_lora(2, lora_alpha=3)
            randomized(model, [layer.lora_kernel_b])
    record(model, "lora")

    model = classifier()
    model.save_weights("sharded.weights.json", max_shard_size=2945 / 2**30)  # parts the last kernel from its bias
    Path("architecture.json").write_text(model.to_json())
    record(model, "sharded", ())


def attending(k, **call):
    """Passes the query, the value and the key in each way that Keras allows."""
    k.utils.set_random_seed(3)
    inputs = k.Input((8, 8, 3))
    maps = k.layers.Conv2D(4, 2, strides=2)(inputs)
    maps = k.layers.MultiHeadAttention(2, 3, dropout=0.1)(maps, maps, **call)
    tokens, pixels = k.layers.Reshape((16, 4))(maps), k.layers.Reshape((64, 3))(inputs)
    keys = k.layers.EinsumDense("abc,cd->abd", (64, 3), bias_axes="bd", name="query")(pixels)
    x = k.layers.MultiHeadAttention(3, 2, value_dim=2, output_shape=5)(tokens, key=keys, value=pixels)
    x = k.layers.MultiHeadAttention(1, 2, use_bias=False)(x, pixels, keys)
    x = k.layers.MultiHeadAttention(2, 4)(query=x, value=tokens)
    base = k.Model(inputs, k.layers.GlobalAveragePooling1D()(x))
    model = k.Sequential([k.Input((8, 8, 3)), base, k.layers.Dense(3)])
    return randomized(model, model.weights)


def write_attention():
    record(attending(keras), "k3_attention")
    model = attending(tf_keras)
    record(model, "k2_attention")
    model.save("k2_attention", save_traces=False)
    attending(keras, use_causal_mask=True).save("causal.keras")


with contextlib.redirect_stdout(sys.stderr):
    write_fine_tuned()
    write_stored_forms()
    write_attention()
    changes["k2 on ours.h5"] = changed_by_fit(tf_keras.models.load_model("ours.h5"))
    for path in ["ours.h5", "ours.keras"]:
        changes["k3 on " + path] = changed_by_fit(keras.models.load_model(path))
json.dump({"changes": changes, "images": images.ravel().tolist(), "outputs": outputs}, sys.stdout)
