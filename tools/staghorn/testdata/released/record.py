"""Writes eb49505.zip: what the first release stored, and the answers that it gave when it went on from there.

tools/setup/run.sh python record.py CHECKOUT    # a checkout of that release, after `make build`
"""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path("/tmp/released")  # the test puts its own folder in place of this one
CHECKOUT = Path(sys.argv[1]).resolve()
STAGHORN = CHECKOUT / "bin/staghorn"

COMMON = """
seed: 5
preprocess: {target_size: 16, rescale: 1/255, featurewise_center: true, filters: [gaussian_blur: 3]}
augment: {rotation_range: 15, horizontal_flip: true}
"""
EVENTFUL = """
data: {train: photos, test_split: 0.2, validation_split: 0.2}
model:
  layers:
    - RandomFlip
    - Conv2D: {filters: 4, kernel_size: 3, activation: relu}
    - BatchNormalization
    - MaxPooling2D: 4
    - Dropout: 0.2
    - Flatten
    - Dense: {units: 3, activation: softmax}
compile: {optimizer: {Adam: {learning_rate: 0.01, use_ema: true}}, metrics: [accuracy, auc]}
fit:
  epochs: 3
  batch_size: 8
  class_weight: balanced
  callbacks:
    - EarlyStopping: {patience: 100, restore_best_weights: true}
    - ReduceLROnPlateau: {patience: 50}
    - ModelCheckpoint: {save_best_only: true}
    - CSVLogger: log.csv
"""
BINARY = """
data: {train: photos, classes: [red, green], test_split: 0.2, validation_split: 0.2}
model: {layers: [AveragePooling2D: 4, Flatten, Dense: {units: 1, activation: sigmoid}]}
fit: {epochs: 2, batch_size: 4}
tune: {search: {fit.batch_size: [4, 8, 16]}, max_trials: 2}
"""


def draw_photos():
    """Each class has single photos and one burst, which that release divided among its splits."""
    random = np.random.default_rng(1)
    for channel, name in enumerate(["red", "green", "blue"]):
        (ROOT / "photos" / name).mkdir(parents=True)
        for number in range(9):
            coarse = random.integers(0, 200, (5, 5, 3), dtype=np.uint8)
            coarse[..., channel] += 40
            scene = Image.fromarray(coarse).resize((70, 70), Image.Resampling.BICUBIC)
            for frame in range(6 if number == 0 else 1):
                left, top = 2 * (frame % 3), 3 * (frame // 3)
                scene.crop((left, top, left + 64, top + 64)).save(ROOT / f"photos/{name}/{number}-{frame}.jpg")


def run(*arguments):
    return subprocess.run([STAGHORN, *arguments], cwd=ROOT, check=True, capture_output=True, text=True).stdout


def interrupt(*arguments):
    process = subprocess.Popen([STAGHORN, *arguments], cwd=ROOT, stderr=subprocess.PIPE, text=True)
    for line in process.stderr:
        if line.startswith("Epoch 2/"):
            process.send_signal(signal.SIGINT)
    assert process.wait() == 130


shutil.rmtree(ROOT, ignore_errors=True)
draw_photos()
(ROOT / "eventful.yaml").write_text(COMMON + EVENTFUL)
(ROOT / "binary.yaml").write_text(COMMON + BINARY)
run("train", "eventful.yaml", "-o", "finished")
interrupt("train", "eventful.yaml", "-o", "interrupted", "--set", "fit.epochs=8")
run("train", "binary.yaml", "-o", "folds", "--set", "data.folds=2")
run("tune", "binary.yaml", "-o", "tuned")
run("evaluate", "finished", "photos", "-o", "scored")
for export in ["model.h5", "model.keras", "saved"]:
    run("export", "finished", export)
shutil.copytree(CHECKOUT / "examples", ROOT / "examples")
stored = shutil.copytree(ROOT, ROOT.with_name("released-stored"))

answers = []
for command in [
    *(f"predict {model} photos/red/1-0.jpg" for model in ["finished", "model.h5", "model.keras", "saved", "folds"]),
    "evaluate finished/saved_model photos",
    "compare finished scored",
    "train finished --resume",
    "train finished --resume --set fit.epochs=5",
    "train interrupted --resume",
    "train folds --resume --set fit.epochs=3",
    "tune binary.yaml -o tuned --resume --set tune.max_trials=3",
]:
    answers.append({"command": command, "answer": json.loads(run(*command.split(), "--json"))})
for picture in [*stored.rglob("*.svg"), *stored.rglob("report.html")]:  # nothing reads them, and they are large
    picture.write_bytes(picture.read_bytes()[:400])
(stored / "answers.json").write_text(json.dumps(answers))
shutil.make_archive(str(Path(__file__).resolve().with_name("eb49505")), "zip", stored)
shutil.rmtree(stored)
