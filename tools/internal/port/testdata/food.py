import tensorflow as tf
from tensorflow.keras.layers import Conv2D, Dense, Flatten, MaxPool2D
from tensorflow.keras.optimizers import Adam

tf.random.set_seed(42)
SHIFTS = dict(width_shift_range=0.2, height_shift_range=0.2)
TURNS = dict(rotation_range=20, zoom_range=0.2, horizontal_flip=True)


def load(folder, **augmentation):
    generator = tf.keras.preprocessing.image.ImageDataGenerator(rescale=1 / 255.0, **augmentation)
    return generator.flow_from_directory(f"data/{folder}", (224, 224))


def conv(filters=10, padding="valid"):
    return Conv2D(filters, 3, padding=padding, activation="relu")


def train(model, optimizer, name, epochs, callbacks=None, **augmentation):
    data, test = load(name + "/train", **augmentation), load(name + "/test")
    loss = "binary_crossentropy" if name == "pizza_steak" else "categorical_crossentropy"
    model.compile(loss=loss, optimizer=optimizer)
    model.fit(data, epochs=epochs, steps_per_epoch=len(data), validation_data=test, callbacks=callbacks)


small = tf.keras.Sequential([conv(padding="same")])
for _ in range(3):
    small.add(conv(padding="same"))
    small.add(MaxPool2D())
small.add(Flatten())
small.add(Dense(1, activation=tf.nn.sigmoid))
board = [tf.keras.callbacks.TensorBoard("logs", histogram_freq=1)]
train(small, Adam(), "pizza_steak", 20, board)
augmented = tf.keras.models.clone_model(small)
train(augmented, Adam(), "pizza_steak", 20, board, shear_range=0.2, **SHIFTS, **TURNS)
wide = tf.keras.Sequential([conv(n) for n in (10, 32, 10, 10)] + [MaxPool2D(3), Flatten(), Dense(1, "sigmoid")])
train(wide, Adam(lr=1e-4), "pizza_steak", 20, shear_range=0.2, **TURNS)
plain = tf.keras.Sequential([conv(), conv(), MaxPool2D(), conv(), conv(), MaxPool2D(), Flatten(), Dense(10, "softmax")])
train(plain, Adam(1e-4), "food10", 5)
last = tf.keras.models.clone_model(plain)
train(last, "adam", "food10", 5, **SHIFTS, **TURNS)
