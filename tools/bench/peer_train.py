"""peer_train.py MODE MODEL DIR: the job of `staghorn train DIR`, on the features of an ONNX model at 224 px."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from runtimes import CORES, photo_scorer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

mode, model, folder = sys.argv[1:]
features_of = photo_scorer(mode, Path(model), 224, Image.Resampling.BICUBIC)


def split(name: str) -> tuple[np.ndarray, list[str]]:
    photos = sorted(Path(folder, name).glob("*/*"))
    with ThreadPoolExecutor(CORES) as pool:
        features = list(pool.map(lambda photo: features_of(photo.read_bytes()), photos))
    return np.stack(features), [photo.parent.name for photo in photos]


probe = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss")).fit(*split("train"))
print(probe.score(*split("test")))
