"""keras_steps.py MODEL BATCH STEPS: is torch_steps.py for Keras, on the model in a file."""

import sys
import time

import keras
import tensorflow as tf

model = keras.models.load_model(sys.argv[1], compile=False)
batch, steps = map(int, sys.argv[2:4])
model.compile(keras.optimizers.Adam(1e-5), "categorical_crossentropy", jit_compile=False)
model.optimizer.build(model.trainable_variables)
data = tf.random.normal([batch, *model.input_shape[1:]]), tf.one_hot(tf.range(batch) % 10, 10)
step = tf.function(model.train_step)


def train(steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step(data)
    return (time.perf_counter() - start) / steps


print(train(2), flush=True)
for _ in sys.stdin:
    print(train(steps), flush=True)
