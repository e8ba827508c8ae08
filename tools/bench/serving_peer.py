"""The FastAPI and Keras server that serving.py times Staghorn against.

MODELS is a folder of H5 files that Staghorn wrote, and THREADS is each worker's share of the processor. The model is
called as a traced function, on the event loop itself: a thread pool only adds a hand-over to work that fills the cores.
"""

import io
import json
import os
from pathlib import Path

import h5py
import keras
import numpy as np
import orjson
import tensorflow as tf
from fastapi import FastAPI, Request, Response
from PIL import Image

tf.config.threading.set_intra_op_parallelism_threads(int(os.environ["THREADS"]))
tf.config.threading.set_inter_op_parallelism_threads(1)


class Classifier:
    def __init__(self, path: Path) -> None:
        model = keras.models.load_model(path, compile=False)
        with h5py.File(path) as file:
            notes = json.loads(file.attrs["staghorn"])
        self.classes, self.recipe = notes["classes"], notes["preprocess"]
        self.size = model.input_shape[2], model.input_shape[1]
        traced = tf.function(lambda images: model(images, training=False))
        self.call = traced.get_concrete_function(tf.TensorSpec(model.input_shape))
        self.call(tf.zeros((1, *model.input_shape[1:])))

    def scores(self, images: np.ndarray) -> np.ndarray:
        return self.call(tf.constant(images)).numpy()

    def prepare(self, file: bytes) -> np.ndarray:
        image: Image.Image = Image.open(io.BytesIO(file))
        if image.mode != "RGB":
            image = image.convert("RGB")
        pixels = np.asarray(image.resize(self.size, Image.Resampling.NEAREST), np.float32)[None]
        if self.recipe.get("preprocess_input") == "vgg19":
            return keras.applications.vgg19.preprocess_input(pixels)
        return pixels * np.float32(self.recipe["rescale"])


models = {path.stem: Classifier(path) for path in Path(os.environ["MODELS"]).glob("*.h5")}
app = FastAPI()


def reply(content: object) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


@app.post("/v1/models/{name}:predict_image")
async def predict_image(name: str, request: Request) -> Response:
    model = models[name]
    scores = model.scores(model.prepare(await request.body()))[0]
    shares = scores if len(scores) > 1 else np.array([1 - scores[0], scores[0]])
    best = int(shares.argmax())
    return reply({"predictions": [{"label": model.classes[best], "confidence": shares[best], "scores": scores}]})


@app.post("/v1/models/{name}:predict")
async def predict(name: str, request: Request) -> Response:
    images = np.array(orjson.loads(await request.body())["instances"], np.float32)
    return reply({"predictions": models[name].scores(images)})
