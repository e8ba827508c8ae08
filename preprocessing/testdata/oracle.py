"""Answers a list of questions with what Pillow, OpenCV, TensorFlow and Keras compute.

A question names a function below, and gives it an image and keyword arguments.
"""

import base64
import io
import json
import sys

import cv2
import numpy as np
from PIL import Image, ImageOps


def to_pillow(pixels):
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def decode(_, path):
    """Pillow's pixels, but upright, on white, and with 16 bits scaled."""
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    transparent = image.info.get("transparency")
    if image.mode.startswith("I;16"):
        levels = np.asarray(image)
        image = Image.fromarray(np.where(levels == transparent, 255, levels >> 8).astype(np.uint8))
    elif image.mode == "RGB" and transparent and path.endswith("16.png"):
        # Pillow compares a 16-bit transparent colour with 8-bit pixels; OpenCV reads it right.
        image = Image.fromarray((cv2.imread(path, cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]] >> 8).astype(np.uint8))
    elif image.mode == "L" and transparent and path.endswith("04.png"):
        image.info["transparency"] = transparent % 16 * 17  # and a 4-bit one likewise
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def encode(pixels, file_format, orientation=0, frames=1, mode=None, margin=0, **options):
    image, file = to_pillow(pixels), io.BytesIO()
    if margin:  # of transparent pixels
        image.putalpha(image.convert("L").point(lambda level: max(level, 100)))
        image = ImageOps.expand(image, margin)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    if frames > 1:
        options.update(save_all=True, append_images=[image.rotate(180 * n) for n in range(1, frames)])
    image.convert(mode or image.mode).save(file, file_format, **options)
    return np.frombuffer(file.getvalue(), np.uint8).reshape(1, -1)


def upright(pixels, orientation):
    image = to_pillow(pixels)
    image.getexif()[0x0112] = orientation
    return ImageOps.exif_transpose(image)


def resize(pixels, size, method, color_mode, crop_fraction=0):
    image = to_pillow(pixels).convert("RGB" if color_mode == "rgb" else "L")
    if method == "tf_bilinear":
        import tensorflow as tf

        return tf.image.resize(np.atleast_3d(image), size).numpy()
    method = Image.Resampling[method.upper()]
    if not crop_fraction:
        return image.resize(size[::-1], method)
    # torchvision's Resize of the shorter side, then CenterCrop, as timm calls them.
    side = size[0]
    scaled = [int(int(side / crop_fraction) * length / min(image.size)) for length in image.size]
    left, top = (round((length - side) / 2) for length in scaled)
    return image.resize(scaled, method).crop((left, top, left + side, top + side))


def on_tones(pixels, mode, function):
    if pixels.shape[2] == 1 or mode == "per_channel":
        return cv2.merge([function(plane) for plane in cv2.split(pixels)])
    y, cr, cb = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([function(y), cr, cb]), cv2.COLOR_YCrCb2RGB)


def clahe(pixels, clip_limit, tile_grid_size, mode):
    return on_tones(pixels, mode, cv2.createCLAHE(clip_limit, tile_grid_size).apply)


def equalize_histogram(pixels, mode):
    return on_tones(pixels, mode, cv2.equalizeHist)


def gaussian_blur(pixels, kernel_size, sigma):
    return cv2.GaussianBlur(pixels, kernel_size, sigma)


def median_blur(pixels, kernel_size):
    return cv2.medianBlur(pixels, kernel_size)


def legacy():
    from keras.src.legacy.preprocessing import image

    return image


def warp(pixels, **arguments):
    return legacy().apply_affine_transform(
        pixels.astype(np.float32), row_axis=0, col_axis=1, channel_axis=2, **arguments
    )


def warp_by_matrix(pixels, matrix, fill_mode, cval):
    """The SciPy call that Keras makes, for a matrix on x and y about the true centre."""
    from scipy import ndimage

    (xx, xy, x), (yx, yy, y) = np.reshape(matrix, (2, 3))
    linear, centre = np.array([[yy, yx], [xy, xx]]), (np.array(pixels.shape[:2]) - 1) / 2
    offset = centre + [y, x] - linear @ centre
    planes = np.moveaxis(pixels.astype(np.float32), 2, 0)
    return np.dstack([ndimage.affine_transform(p, linear, offset, order=1, mode=fill_mode, cval=cval) for p in planes])


def adjust(pixels, what, amount):
    import tensorflow as tf

    pixels = pixels.astype(np.float32)
    if what == "channel_shift":
        return legacy().apply_channel_shift(pixels, amount, 2)
    if what == "brightness":
        return legacy().apply_brightness_shift(pixels, amount, False)
    return np.clip(getattr(tf.image, "adjust_" + what)(pixels, amount), 0, 255)


def normalize(pixels, images=1, preprocess_input=None, **settings):
    """Fits on the images, which are stacked in pixels, and normalizes the first."""
    import keras

    stack = pixels.astype(np.float32).reshape(images, -1, *pixels.shape[1:])
    if preprocess_input in ("caffe", "tf", "torch"):
        stack = keras.applications.imagenet_utils.preprocess_input(stack, mode=preprocess_input)
    elif preprocess_input:
        stack = getattr(keras.applications, preprocess_input).preprocess_input(stack)
    generator = legacy().ImageDataGenerator(**settings)
    generator.fit(stack)
    return generator.standardize(stack[0].copy())


def answer(question):
    pixels = None
    if given := question["Pixels"]:
        shape = given["Height"], given["Width"], given["Channels"]
        pixels = np.frombuffer(base64.b64decode(given["Data"]), np.uint8).reshape(shape)
    result = np.atleast_3d(globals()[question["Function"]](pixels, **question["Args"]))
    field = "Data" if result.dtype == np.uint8 else "Floats"
    content = result if field == "Data" else result.astype("<f4")
    height, width, channels = result.shape
    return {"Height": height, "Width": width, "Channels": channels, field: base64.b64encode(content.tobytes()).decode()}


json.dump([answer(question) for question in json.load(sys.stdin)], sys.stdout)
