from keras import layers, models, regularizers
from keras.preprocessing.image import ImageDataGenerator as Generator

net = models.Sequential()
for filters in [32] * 4:
    net.add(layers.Convolution2D(filters, (3, 3), input_shape=(64, 64, 3), activation="relu"))
    net.add(layers.MaxPooling2D())
net.add(layers.Flatten())
net.add(layers.Dense(128, activation="relu", kernel_regularizer=regularizers.l2(0.01)))
net.add(layers.Dense(1, activation="sigmoid"))
net.compile("adam", "binary_crossentropy", ["acc"])
loading = {"target_size": (64, 64), "class_mode": "binary"}
augmenting = Generator(rescale=1.0 / 255, shear_range=0.2, zoom_range=0.2, horizontal_flip=True)
train = augmenting.flow_from_directory("data/cats_dogs/train", **loading)
test = Generator(rescale=1.0 / 255).flow_from_directory("data/cats_dogs/test", **loading)
net.fit_generator(train, train.samples // 32, 40, validation_data=test)
net.save("pets.h5")
