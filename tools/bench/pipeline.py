"""Times the input pipeline alone.

pipeline.py peers FOLDER   augmented 224 px batches beside tuned tf.data and ImageDataGenerator, interleaved
pipeline.py scale          memory and time per image at 10,000 and 100,000 images (spills 15 GB to disk)
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import build

SIDE = 224
BATCH = 32
ROTATION, SHIFT, SHEAR, ZOOM = 20, 0.2, 0.2, 0.2
AUGMENT = {
    "rotation_range": ROTATION,
    "width_shift_range": SHIFT,
    "height_shift_range": SHIFT,
    "shear_range": SHEAR,
    "zoom_range": ZOOM,
    "horizontal_flip": True,
}


def staghorn(driver: Path, folder: Path, epochs: int) -> dict[str, Any]:
    config = {
        "data": {"train": str(folder.resolve())},
        "preprocess": {"target_size": SIDE, "rescale": "1/255"},
        "augment": AUGMENT,
        "fit": {"epochs": epochs, "batch_size": BATCH},
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(config, file)
        file.flush()
        return json.loads(subprocess.check_output([driver, file.name]))


def tuned_tf_data(folder: Path) -> tuple[Any, Any]:
    """Returns the decoded images behind an empty uint8 cache, and augmented batches of them."""
    import tuned

    paths = sorted(folder.glob("*/*"))
    classes = sorted({path.parent.name for path in paths})
    labels = [[float(path.parent.name == name) for name in classes] for path in paths]
    decoded = tuned.decoded([str(path) for path in paths], labels, (SIDE, SIDE, 3))
    return decoded.batch(BATCH).prefetch(2), tuned.batches(decoded.shuffle(len(paths)), BATCH, AUGMENT)


def image_data_generator(folder: Path) -> Iterable[Any]:
    """Returns a few batches: it keeps no cache, so each costs the same."""
    from tensorflow.keras.preprocessing.image import ImageDataGenerator

    flow = ImageDataGenerator(rescale=1 / 255, **AUGMENT).flow_from_directory(folder, (SIDE, SIDE), batch_size=BATCH)
    return (flow[i] for i in range(min(4, len(flow))))


def rate(batches: Iterable[Any]) -> float:
    start = time.perf_counter()
    images = sum(len(labels) for _, labels in batches)
    return images / (time.perf_counter() - start)


def peers(driver: Path, folder: Path, rounds: int) -> None:
    rate(tuned_tf_data(folder)[0].take(1))  # TensorFlow's own start is not timed
    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(rounds):
        ours = staghorn(driver, folder, epochs=2)
        decoded, batches = tuned_tf_data(folder)[0], tuned_tf_data(folder)[1]  # each with a cache of its own
        images, (first, cached) = ours["images"], ours["epochs"]
        pairs["decoding into the cache, tf.data"].append((images / ours["open"], rate(decoded)))
        pairs["first augmented epoch, tf.data"].append((images / (ours["open"] + first), rate(batches)))
        pairs["cached augmented epoch, tf.data"].append((images / cached, rate(batches)))
        pairs["cached augmented epoch, ImageDataGenerator"].append(
            (images / cached, rate(image_data_generator(folder)))
        )
    print(f"{'images a second, medians':44} {'Staghorn':>9} {'peer':>7}  ratio (range)")
    for name, rates in pairs.items():
        ratios = [mine / peer for mine, peer in rates]
        mine, peer = (statistics.median(side) for side in zip(*rates, strict=True))
        print(
            f"{name:44} {mine:9.0f} {peer:7.0f}  {statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        )


def scale(driver: Path) -> None:
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.check_call([driver, folder, str(count)])
            ours = staghorn(driver, Path(folder), epochs=1)
        opening, epoch = (1e6 * seconds / ours["images"] for seconds in (ours["open"], ours["epochs"][0]))
        print(f"{count:7} images: {opening:.0f} us each to open, {epoch:.0f} us in an epoch, {ours['peak_mb']} MB peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["peers", "scale"])
    parser.add_argument("folder", nargs="?", type=Path, help="class folders of JPEG files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.job == "peers" and arguments.folder is None:
        parser.error("peers needs a folder")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with tempfile.TemporaryDirectory() as scratch:
        driver = build("pipeline", Path(scratch))
        if arguments.job == "peers":
            peers(driver, arguments.folder, arguments.rounds)
        else:
            scale(driver)


if __name__ == "__main__":
    main()
