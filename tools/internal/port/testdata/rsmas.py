import cv2
import keras
import numpy as np
from keras import applications, callbacks, layers, optimizers


def enhance(image):
    image = cv2.GaussianBlur(image.astype("uint8"), (5, 5), 0)
    clahe = cv2.createCLAHE(clipLimit=5.0, tileGridSize=(8, 8))
    image = cv2.merge([clahe.apply(plane) for plane in cv2.split(image)])
    image = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    image[:, :, 0] = clahe.apply(image[:, :, 0])
    return cv2.cvtColor(image, cv2.COLOR_YCrCb2RGB)


def train(base, x, first, batch_norm=False):
    for layer in base.layers[:first]:
        layer.trainable = batch_norm and isinstance(layer, layers.BatchNormalization)
    x = layers.GlobalAveragePooling2D()(x)
    for rate, units in zip([0.25, 0.5], [1024, 512], strict=True):
        x = layers.Dense(units, activation="relu")(layers.Dropout(rate)(x))
    model = keras.Model(inputs=base.input, outputs=layers.Dense(14, activation="softmax")(x))
    model.compile(optimizers.Adam(lr=1e-4), "categorical_crossentropy")
    schedule = callbacks.LearningRateScheduler(lambda epoch: 1e-4 * 0.1 ** (epoch // 20))
    stop = callbacks.EarlyStopping(monitor="val_loss", patience=10, restore_best_weights=True)
    model.fit(split["training"], validation_data=split["validation"], epochs=50, callbacks=[stop, schedule])


generator = keras.preprocessing.image.ImageDataGenerator(
    preprocessing_function=enhance,
    rescale=1 / 255,
    featurewise_center=True,
    featurewise_std_normalization=True,
    rotation_range=1,
    zoom_range=0.3,
    horizontal_flip=True,
    validation_split=0.2,
)
generator.fit(np.load("sample.npy"))
split = {name: generator.flow_from_directory("data/rsmas/train", subset=name) for name in ("training", "validation")}

vgg = applications.VGG16(include_top=False)
train(vgg, vgg.output, 11)

vgg = applications.VGG16(include_top=False)
x = layers.Dropout(0.25)(vgg.get_layer("block3_pool").output)
for _ in range(3):
    x = layers.Conv2D(256, 3, padding="same", activation="relu")(x)
train(vgg, layers.Dropout(0.25)(layers.MaxPooling2D()(layers.BatchNormalization()(x))), None)

xception = applications.Xception(include_top=False)
train(xception, xception.output, -6, batch_norm=True)
