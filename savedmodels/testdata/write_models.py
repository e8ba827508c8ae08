"""Has Keras 2 and Keras 3 write models in all their formats, and reports what each computes."""

import contextlib
import json
import os
import sys

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras

os.chdir(json.load(sys.stdin))
random = np.random.default_rng(0)
cases = []


def randomize(model):
    for weight in model.weights:
        if "float" in str(weight.dtype):
            low = 0.5 if "variance" in weight.name else -0.5
            weight.assign(random.uniform(low, low + 1, weight.shape).astype("float32"))
    for layer in model.layers:
        getattr(layer, "finalize_state", bool)()
    return model


def record(model, paths, shape=(8, 8, 3), scale=1.0, **options):
    images = (scale * random.random((3, *shape))).astype("float32")
    output = np.ravel(model(images, training=False)).tolist()
    for path in paths:
        cases.append({"path": path, "images": images.ravel().tolist(), "output": output, **options})


def save(model, name, endings):
    for ending in endings:
        if ending == ".weights.h5":
            model.save_weights(name + ending)
        elif ending == "" and isinstance(model, keras.Model):
            model.export(name, verbose=False)
        elif ending == "":
            model.save(name, save_traces=False)
        else:
            model.save(name + ending)
    return [name + ending for ending in endings]


def nested(k):
    """A half-frozen functional base with branches of equal shape, inside a Sequential, inside a functional model."""
    L = k.layers
    start = k.Input((8, 8, 3))
    x = L.BatchNormalization(trainable=False)(L.Conv2D(4, 3, padding="same", trainable=False)(start))
    shared = L.ReLU()
    short, long = L.Conv2D(4, 1)(x), L.SeparableConv2D(4, 3, padding="same")(shared(L.Conv2D(4, 1)(x)))
    x = L.Concatenate()([L.BatchNormalization()(long), short, L.DepthwiseConv2D(3, padding="same")(shared(x))])
    base = k.Model(start, L.Conv2D(4, 1, activation=L.LeakyReLU(0.1))(x))
    augment = k.Sequential([L.RandomFlip(), L.RandomZoom(0.2), L.RandomContrast(0.2), L.Resizing(8, 8)])
    start = k.Input((8, 8, 3))
    x = k.Sequential([base, L.GlobalAveragePooling2D(), L.Dense(4, "hard_sigmoid")])(augment(start), training=False)
    model = k.Model(start, L.Dense(3, "softmax")(L.Dense(4, "relu")(x)))
    model.compile("adam", k.losses.SparseCategoricalCrossentropy())
    return randomize(model)


def preprocessing(k):
    """Each mode of preprocess_input and some other arithmetic, on images of any size."""
    L, utilities = k.layers, k.applications.imagenet_utils
    start = k.Input((None, None, 3))
    x = L.Concatenate()([utilities.preprocess_input(start, mode=mode) for mode in ("tf", "torch")])
    caffe = utilities.preprocess_input(start, mode="caffe") * 0.01
    x = L.Normalization()(L.Conv2D(3, 3, padding="same")(x) + (2.0 - caffe))
    return randomize(k.Model(start, L.Dense(1)(L.GlobalMaxPooling2D()(x))))


def branches(k):
    """The model that weights_test.go describes, with a top."""
    L = k.layers
    start = k.Input((8, 8, 3))
    x = L.Conv2D(4, 3, padding="same", name="stem")(start)
    short = L.BatchNormalization()(L.Conv2D(4, 1)(x))
    long = L.DepthwiseConv2D(3, padding="same", name="depthwise")(L.Conv2D(4, 1)(L.Conv2D(4, 1, name="first")(x)))
    features = L.GlobalAveragePooling2D()(L.Add()([long, short]))
    return randomize(k.Model(start, L.Dense(3, name="top")(features))), k.Model(start, features)


def as_published(source, target):
    """Rewrites a file in the layout of Keras' published weights: odd names, and lists in chunks."""
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        names = [f"layer{i}" for i in range(len(old["model_weights"].attrs["layer_names"]))]
        new.attrs["layer_names0"], new.attrs["layer_names1"] = np.array(names[:3], "S"), np.array(names[3:], "S")
        for name, old_name in zip(names, old["model_weights"].attrs["layer_names"], strict=True):
            stored, group = old["model_weights"][old_name], new.create_group(name)
            for i, weight in enumerate(stored.attrs["weight_names"]):
                group[f"{name}_W_{9 - i}:0"] = stored[weight][()]
            group.attrs["weight_names"] = np.array(sorted(group, reverse=True), "S")


def write_refused():
    L, start = tf_keras.layers, tf_keras.Input((4, 4, 3))
    flat, shared = L.Flatten()(start), L.Dense(48, name="twice")

    class Mine(L.Layer):
        pass

    for name, output in {
        "lambda": L.Lambda(lambda x: x * 2, name="doubler")(flat),
        "custom": Mine(name="mine")(flat),
        "shared": shared(shared(flat)),
        "outputs": [L.Dense(2, name="age")(flat), L.Dense(2, name="colour")(flat)],
        "op": tf.math.sqrt(flat),
    }.items():
        tf_keras.Model(start, output).save(name + ".h5")

    squared = tf_keras.Model(start, L.Dense(1)(flat))
    squared.compile("adam", "mse")
    squared.save("squared.h5")

    with h5py.File("elsewhere.h5", "w") as other:
        other["bias"] = np.zeros(2, "float32")
    np.zeros(2, "float32").tofile("elsewhere.bin")
    for name in ("link", "storage", "virtual", "hollow"):
        tf_keras.Model(start, L.Dense(2, name="d")(flat)).save(name + ".h5")
        with h5py.File(name + ".h5", "a") as file:
            group = file["model_weights/d/d"]
            del group["bias:0"]
            if name == "link":
                group["bias:0"] = h5py.ExternalLink("elsewhere.h5", "bias")
            elif name == "virtual":
                layout = h5py.VirtualLayout((2,), "float32")
                layout[:] = h5py.VirtualSource("elsewhere.h5", "bias", (2,))
                group.create_virtual_dataset("bias:0", layout)
            else:
                external = [("elsewhere.bin", 0, 8)] if name == "storage" else None
                group.create_dataset("bias:0", (2,), "float32", external=external)


def write_signatures():
    def export(name, body, shape=(None, 8, 8, 3)):
        module = tf.Module()
        module.factor = tf.Variable(0.5)
        function = tf.function(lambda x: body(tf.reduce_mean(x, [1, 2]) * module.factor))
        tf.saved_model.save(module, name, function.get_concrete_function(tf.TensorSpec(shape)))
        return lambda images, training: tf.concat([function(image[None]) for image in images], 0)

    @tf.function
    def leave_a_file(x):
        tf.io.write_file(os.path.abspath("written"), "text")
        return x

    export("writes", lambda x: tf.cond(x[0, 0] > -1, lambda: leave_a_file(x), lambda: x))
    other = os.path.abspath("writes/variables/variables")
    key = "factor/.ATTRIBUTES/VARIABLE_VALUE"
    restore = tf.raw_ops.RestoreV2
    export(
        "restores", lambda x: x * restore(prefix=other, tensor_names=[key], shape_and_slices=[""], dtypes=[x.dtype])[0]
    )
    export("lists", lambda x: x * tf.cast(tf.size(tf.io.matching_files("*.bin")), x.dtype))
    record(export("pairs", lambda x: tf.sigmoid(x[:, :1]), (2, 8, 8, 3)), ["pairs"], opaque=True)


def write_heads():
    """Signatures whose three logits, or the first of them, end in many ways. outputs_test.go reads them."""
    kernel = tf.constant([[1.0, -2, 0.5], [-3, 1, 1], [1, 2, -1]])

    def export(name, head, spec=None, prepare=lambda x: x):
        module = tf.Module()
        function = tf.function(lambda x: head(tf.reduce_mean(prepare(x), [1, 2]) @ kernel))
        tf.saved_model.save(module, "heads/" + name, function.get_concrete_function(spec or floats))

    def spelled_out(z):  # as in a JAX export, no op is called Sigmoid
        return tf.math.reciprocal(1 + tf.exp(-z))

    def decode(file):
        return tf.image.resize(tf.io.decode_png(file, 3), (4, 5)) / 255

    floats = tf.TensorSpec((None, 4, 5, 3))
    for name, head in {
        "logit": lambda z: z[:, :1],
        "averaged": lambda z: (tf.sigmoid(z[:, :1]) + tf.sigmoid(z[:, 1:2])) / 2,
        "sigmoids": lambda z: tf.concat([tf.sigmoid(z[:, :1]), tf.sigmoid(z[:, 1:])], 1),
        "log_softmax": tf.nn.log_softmax,
        "tanh": lambda z: tf.tanh(z[:, :1]),
        "relu": tf.nn.relu,
        "hidden_sigmoid": lambda z: spelled_out(z[:, :1]),
        "hidden_sigmoids": spelled_out,
        "hidden_logit": lambda z: -z[:, :1],
        "hidden_tanh": lambda z: -tf.tanh(z[:, :1]),
    }.items():
        export(name, head)
    export("rescaling", tf.nn.softmax, prepare=keras.layers.Rescaling(1 / 255))
    normalization = keras.layers.Normalization(mean=[120, 115, 100], variance=[3600, 3500, 3400])
    normalization.build(floats.shape)
    export("normalization", tf.nn.softmax, prepare=normalization)
    export("uint8", tf.nn.softmax, tf.TensorSpec((None, 4, 5, 3), tf.uint8), lambda x: tf.cast(x, tf.float32) / 255)
    export("files", tf.nn.softmax, tf.TensorSpec([None], tf.string), lambda x: tf.map_fn(decode, x, tf.float32))
    export("file", tf.nn.softmax, tf.TensorSpec([], tf.string), lambda x: decode(x)[None])


def write_assets():
    """Models that add the line number of "b" in a file: an asset read as they start, or read wrongly."""
    with open("words.txt", "w") as file:
        file.write("a\nc\nb\n")

    def export(name, number):
        module = tf.Module()
        module.path = tf.saved_model.Asset("words.txt")
        lines = tf.lookup.TextFileInitializer(module.path, tf.string, -2, tf.int64, -1)
        module.table = tf.lookup.StaticHashTable(lines, -1)
        function = tf.function(lambda x: tf.sigmoid(tf.reduce_mean(x, [1, 2]) + tf.cast(number(module), tf.float32)))
        tf.saved_model.save(module, name, function.get_concrete_function(tf.TensorSpec((None, 8, 8, 3))))
        return lambda images, training: function(images)

    record(export("asset", lambda m: m.table.lookup(tf.constant("b"))), ["asset"], opaque=True)
    export("asset_in_signature", lambda m: tf.strings.length(tf.io.read_file(m.path)))
    export("asset_link", lambda m: m.table.lookup(tf.constant("b")))
    os.remove("asset_link/assets/words.txt")
    os.symlink(os.path.abspath("words.txt"), "asset_link/assets/words.txt")


with contextlib.redirect_stdout(sys.stderr):
    for prefix, k in (("k2", tf_keras), ("k3", keras)):
        model = nested(k)
        record(model, save(model, f"{prefix}_nested", [".keras", ".h5"] + [""] * (k is tf_keras)), compiled=True)
        with open(f"{prefix}_nested.json", "w") as file:
            file.write(model.to_json())
        record(model, save(model, f"{prefix}_nested", [".weights.h5"]), architecture=f"{prefix}_nested.json")

        model = preprocessing(k)
        paths = save(model, f"{prefix}_ops", [".h5", ".keras" if k is keras else ""])
        record(model, paths, (5, 7, 3), 255, set=["preprocess.target_size=[5, 7]"])

        model, base = branches(k)
        paths = save(model, f"{prefix}_branches", [".h5", ".keras", ".weights.h5", ""])
        record(base, paths, base=True)
    record(model, ["k3_branches"], opaque=True)
    as_published("k3_branches.h5", "published.h5")
    record(base, ["published.h5"], base=True)
    write_refused()
    write_signatures()
    write_heads()
    write_assets()
json.dump(cases, sys.stdout)
