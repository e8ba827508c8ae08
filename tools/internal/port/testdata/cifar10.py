from keras.callbacks import EarlyStopping
from keras.datasets import cifar10
from keras.layers import Conv2D, Dense, Flatten, MaxPool2D
from keras.models import Sequential
from keras.utils import to_categorical

(x, y), (x_test, y_test) = cifar10.load_data()
x = x.astype("float32")
x /= 255
y = to_categorical(y, 10)
model = Sequential()
for _ in range(2):
    model.add(Conv2D(filters=32, kernel_size=(4, 4), input_shape=x.shape[1:], activation="relu"))
    model.add(MaxPool2D(pool_size=(2, 2)))
model.add(Flatten())
model.add(Dense(2**8, activation="relu"))
model.add(Dense(y.shape[1], activation="softmax"))
model.compile(loss="categorical_crossentropy", optimizer="adam", metrics=["accuracy"])
stop = EarlyStopping(monitor="val_loss", patience=2)
model.fit(x[:-10000], y[:-10000], epochs=25, validation_data=(x[-10000:], y[-10000:]), callbacks=[stop])
