import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_class_weight
from tensorflow import keras
from tensorflow.keras import layers
from tensorflow.keras.applications.vgg19 import VGG19, preprocess_input

photos = pd.read_csv("corals.csv")
rest, test = train_test_split(photos, test_size=0.2, stratify=photos["class"], random_state=123)
training, validation = train_test_split(rest, test_size=0.2, stratify=rest["class"], random_state=123)
weights = compute_class_weight("balanced", classes=np.unique(training["class"]), y=training["class"])


def train(x, inputs, scaling, callbacks):
    x = layers.Flatten()(x)
    for units in (128, 64):
        x = layers.Dense(units, activation="relu")(x)
    model = keras.Model(inputs, layers.Dense(3, activation="softmax")(x))
    model.compile(keras.optimizers.RMSprop(1e-4), "categorical_crossentropy")
    generator = keras.preprocessing.image.ImageDataGenerator
    moves = dict(rotation_range=30, width_shift_range=0.2, height_shift_range=0.2, zoom_range=0.2, horizontal_flip=True)
    model.fit(
        generator(**moves, **scaling).flow_from_dataframe(training, target_size=(224, 224)),
        validation_data=generator(**scaling).flow_from_dataframe(validation, target_size=(224, 224)),
        epochs=15,
        class_weight=dict(enumerate(weights)),
        callbacks=callbacks,
    )


x = image = keras.Input((224, 224, 3))
for filters in (32, 64, 128):
    x = layers.AveragePooling2D()(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
train(x, image, {"rescale": 1 / 255}, [])

base = VGG19(include_top=False, input_shape=(224, 224, 3))
base.trainable = False
stop = keras.callbacks.EarlyStopping("val_accuracy", patience=5, restore_best_weights=True)
slow = keras.callbacks.ReduceLROnPlateau("val_loss", 0.5, 3, min_lr=1e-6)
train(base(image, training=False), image, {"preprocessing_function": preprocess_input}, [stop, slow])
