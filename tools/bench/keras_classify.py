"""keras_classify.py MODEL COUNT: for each line on standard input, the seconds that COUNT batches of 32 take."""

import sys
import time

import keras
import tensorflow as tf

model = keras.models.load_model(sys.argv[1], compile=False)
batch = tf.random.uniform((32, *model.input_shape[1:]))
predict = tf.function(lambda images: model(images, training=False)).get_concrete_function(batch)
predict(batch)
print("ready", flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    for _count in range(int(sys.argv[2])):
        predict(batch).numpy()
    print(time.perf_counter() - start, flush=True)
