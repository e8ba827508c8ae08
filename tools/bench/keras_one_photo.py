"""keras_one_photo.py MODEL PHOTO: the shortest script that classifies one photo."""

import sys

import keras

model = keras.models.load_model(sys.argv[1], compile=False)
photo = keras.utils.load_img(sys.argv[2], target_size=model.input_shape[1:3])
print(model(keras.utils.img_to_array(photo)[None] / 255))
