"""Trains examples in Staghorn and, written anew, in Keras on the same splits, and prints both accuracies.

The data folder holds cifar10, cats_dogs, pizza_steak, food10 and rsmas, each with train and test folders.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tuned
from harness import EXAMPLES, STAGHORN
from keras import layers, optimizers

FLIP_AND_ZOOM = {"zoom_range": 0.2, "horizontal_flip": True}
SHIFTS = {"width_shift_range": 0.2, "height_shift_range": 0.2}


def convolutions(*filters: int, size: int = 3, padding: str = "valid") -> list[Any]:
    return [layers.Conv2D(count, size, padding=padding, activation="relu") for count in filters]


def blocks(*groups: tuple[int, ...], pool: Callable[[], Any] = layers.MaxPooling2D, **arguments: Any) -> list[Any]:
    return [layer for filters in groups for layer in [*convolutions(*filters, **arguments), pool()]]


def head(*units: int, **hidden: Any) -> list[Any]:
    last = layers.Dense(units[-1], activation="sigmoid" if units[-1] == 1 else "softmax")
    return [layers.Flatten(), *(layers.Dense(count, activation="relu", **hidden) for count in units[:-1]), last]


@dataclass
class Tutorial:
    side: int
    epochs: int
    stack: Callable[[], list[Any]]
    optimizer: Callable[[], Any] = optimizers.Adam
    augment: Mapping[str, Any] = field(default_factory=dict)
    patience: int = 0  # of EarlyStopping on val_loss; 0: none
    balanced: bool = False


def small_pizza() -> list[Any]:
    return blocks((10, 10), (10,), (10,), padding="same") + head(1)


def food() -> list[Any]:
    return blocks((10, 10), (10, 10)) + head(10)


TUTORIALS = {
    "cifar10": Tutorial(32, 25, lambda: blocks((32,), (32,), size=4) + head(256, 10), patience=2),
    "cats-dogs": Tutorial(
        64,
        40,
        lambda: blocks(*[(32,)] * 4) + head(128, 1, kernel_regularizer="l2"),
        augment=FLIP_AND_ZOOM | {"shear_range": 0.2},
    ),
    "pizza-steak-small": Tutorial(224, 20, small_pizza),
    "pizza-steak-augmented": Tutorial(
        224, 20, small_pizza, augment=FLIP_AND_ZOOM | SHIFTS | {"rotation_range": 20, "shear_range": 0.2}
    ),
    "pizza-steak": Tutorial(
        224,
        20,
        lambda: blocks((10, 32, 10, 10), pool=lambda: layers.MaxPooling2D(3)) + head(1),
        lambda: optimizers.Adam(1e-4),
        FLIP_AND_ZOOM | {"rotation_range": 20, "shear_range": 0.2},
    ),
    "food10-plain": Tutorial(224, 5, food, lambda: optimizers.Adam(1e-4)),
    "food10": Tutorial(224, 5, food, augment=FLIP_AND_ZOOM | SHIFTS | {"rotation_range": 20}),
    "coral-cnn": Tutorial(
        224,
        15,
        lambda: (
            blocks((32,), (64,), (128,), pool=lambda: layers.AveragePooling2D(2), padding="same") + head(128, 64, 3)
        ),
        lambda: optimizers.RMSprop(1e-4),
        FLIP_AND_ZOOM | SHIFTS | {"rotation_range": 30},
        balanced=True,
    ),
}


def in_staghorn(name: str, data: Path, seed: int, run: Path) -> dict[str, Any]:
    """Returns the run's metrics. The example is copied next to a link, since it looks for its images under data/."""
    (run.parent / "data").symlink_to(data)
    config = run.parent / f"{name}.yaml"
    config.write_bytes((EXAMPLES / config.name).read_bytes())
    command: list[str | Path] = [STAGHORN, "train", config, "-o", run, "--set", f"seed={seed}"]
    subprocess.run(command, check=True, capture_output=True)
    return json.loads((run / "metrics.json").read_text())


def in_keras(tutorial: Tutorial, seed: int, run: Path, scored_split: str) -> float:
    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    model = keras.Sequential([keras.Input((tutorial.side, tutorial.side, 3)), *tutorial.stack()])
    loss = "binary_crossentropy" if model.output_shape[1] == 1 else "categorical_crossentropy"
    model.compile(tutorial.optimizer(), loss, metrics=["accuracy"], jit_compile=False, steps_per_execution=8)
    splits = {split: tuned.split_of(run, split, model) for split in {"train", "validation", scored_split}}
    options = {}
    if tutorial.patience:
        options["validation_data"] = tuned.batches(splits["validation"], 32, {})
        options["callbacks"] = [keras.callbacks.EarlyStopping(patience=tutorial.patience)]
    if tutorial.balanced:
        counts = np.sum([target for _, target in splits["train"]], axis=0)
        options["class_weight"] = dict(enumerate(counts.mean() / counts))
    training = tuned.batches(splits["train"].shuffle(len(splits["train"])), 32, tutorial.augment)
    model.fit(training, epochs=tutorial.epochs, shuffle=False, verbose=0, **options)
    return model.evaluate(tuned.batches(splits[scored_split], 32, {}), verbose=0)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(TUTORIALS), help="the examples to train; default: all")
    parser.add_argument("--data", type=Path, default=os.environ.get("STAGHORN_TEST_DATA"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set STAGHORN_TEST_DATA to the data folder")
    for name in arguments.names:
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                run = Path(scratch, "run")
                ours = in_staghorn(name, arguments.data.resolve(), seed, run)
                theirs = in_keras(TUTORIALS[name], seed, run, ours["split"])
            scored = f"{ours['images']} {ours['split']} images"
            print(f"{name:22} seed {seed}  Staghorn {ours['accuracy']:.1%}  Keras {theirs:.1%}  {scored}", flush=True)


if __name__ == "__main__":
    main()
