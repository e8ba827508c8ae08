"""Plays each sequence of callbacks_test.go to Keras' callbacks."""

import json
import sys

import keras

model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile("sgd", "mse", metrics=["accuracy"])
model.test_on_batch(keras.ops.zeros((1, 1)), keras.ops.zeros((1, 1)))
bias = model.layers[0].bias


def play(sequence):
    arguments, rates, saved = sequence["Callbacks"], [], []
    model.optimizer.learning_rate, model.stop_training = 0.01, False
    model.save = lambda *_, **__: saved.append(int(bias.numpy()[0]))
    arguments["ModelCheckpoint"]["filepath"] = "unused.keras"
    callbacks = keras.callbacks.CallbackList(
        [getattr(keras.callbacks, name)(**arguments[name]) for name in arguments], model=model
    )
    callbacks.on_train_begin()
    for epoch, value in enumerate(sequence["Values"]):
        bias.assign([epoch + 1])
        callbacks.on_epoch_end(epoch, {sequence["Monitor"]: value})
        rates.append(float(model.optimizer.learning_rate.numpy()))
        if model.stop_training:
            break
    callbacks.on_train_end()
    return {"Rates": rates, "Saved": saved, "Restored": int(bias.numpy()[0])}


json.dump([play(sequence) for sequence in json.load(sys.stdin)], sys.stdout)
