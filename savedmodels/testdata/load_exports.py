"""Loads each folder of export_test.go in Keras 3, tf_keras and TensorFlow, and reports what they compute."""

import json
import sys
import zipfile

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras


def observe(case):
    folder = case["folder"]
    images = np.reshape(case["images"], case["shape"]).astype("float32")
    labels = np.array(case["labels"])
    outputs, losses, optimizers, trainable = {}, {}, {}, []
    for name, library, file in [
        ("Keras 3, H5", keras, "model.h5"),
        ("Keras 2, H5", tf_keras, "model.h5"),
        ("Keras 3, .keras", keras, "model.keras"),
    ]:
        if library is tf_keras and case["attention"]:
            continue
        model = library.models.load_model(f"{folder}/{file}")
        model.run_eagerly = True  # tracing would take longer than the run
        outputs[name] = model.predict_on_batch(images)
        classes = outputs[name].shape[1]
        targets = np.eye(classes)[labels] if case["one_hot"] else labels[:, None]
        losses[name] = model.evaluate(images, targets, verbose=0)
        optimizers[name] = type(model.optimizer).__name__
        trainable.append(len(model.trainable_weights))

    with open(f"{folder}/saved_model/assets.extra/model_config.json") as file:
        trainable.append(len(keras.models.model_from_json(file.read()).trainable_weights))
    loaded = tf.saved_model.load(f"{folder}/saved_model")
    outputs["tf.saved_model.load"] = loaded.signatures["serving_default"](tf.constant(images))["scores"]
    outputs["TFSMLayer"] = keras.layers.TFSMLayer(f"{folder}/saved_model")(images)["scores"]

    with h5py.File(f"{folder}/model.h5") as h5, open(f"{folder}/saved_model/assets.extra/staghorn.json") as extra:
        notes = [h5.attrs["staghorn"], zipfile.ZipFile(f"{folder}/model.keras").read("staghorn.json"), extra.read()]
    return {
        "outputs": {name: np.ravel(values).tolist() for name, values in outputs.items()},
        "losses": losses,
        "optimizers": optimizers,
        "trainable": trainable,
        "variables": len(loaded.variables),
        "classes": [json.loads(text)["classes"] for text in notes],
    }


json.dump([observe(case) for case in json.load(sys.stdin)], sys.stdout)
