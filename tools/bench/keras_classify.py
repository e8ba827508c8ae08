"""keras_classify.py MODEL: answers each line `32 SECONDS` as the program classify does."""

import sys
import time

import keras
import tensorflow as tf

model = keras.models.load_model(sys.argv[1], compile=False)
batch = tf.random.uniform((32, *model.input_shape[1:]))
predict = tf.function(lambda images: model(images, training=False)).get_concrete_function(batch)
predict(batch)
print("ready", flush=True)
for line in sys.stdin:
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < float(line.split()[1]):
        count += len(predict(batch).numpy())
    print((time.perf_counter() - start) / count, flush=True)
