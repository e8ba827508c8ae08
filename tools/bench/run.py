"""Times Staghorn beside its peers, interleaved. Run nothing else meanwhile.

The data folder holds cifar10, cats_dogs, pizza_steak and rsmas, each with train and test folders of class folders.
"""

import argparse
import fnmatch
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import end_to_end
import exports
import fine_tuning
import heic
import int8
import prediction
from harness import EXAMPLES, HERE, STAGHORN, Worker, against_fastest, build, comparison, folders, race, timed

ANY_VGG19 = "model.layers.0.VGG19.weights=none"
TWO_CLASSES = ["model.layers.7.Dense={units: 1, activation: sigmoid}", "compile.loss=binary_crossentropy"]
IMAGE_CACHE = 128 << 20  # the default of data.cache_mb
BASES = ["VGG19", "Xception"]


class Bench:
    def __init__(self, data: Path, scratch: Path, rounds: int, trainers: list[str]) -> None:
        self.data, self.scratch, self.rounds, self.trainers = data, scratch, rounds, trainers
        self.peak = float(subprocess.check_output([build("peak", scratch)]))
        small_images = [f"data.train={data / 'cifar10' / 'test'}"]
        self.jobs = {
            "cifar": (EXAMPLES / "cifar10.yaml", folders(data, "cifar10")),
            "catdog": (EXAMPLES / "cats-dogs.yaml", folders(data, "cats_dogs")),
            "tinyvgg": (EXAMPLES / "food10.yaml", folders(data, "pizza_steak") + TWO_CLASSES),
            "coral": (EXAMPLES / "coral-cnn.yaml", folders(data, "rsmas")),
            "vgg19": (EXAMPLES / "coral-vgg19.yaml", [*folders(data, "rsmas"), ANY_VGG19]),
            "mnist-convnet": (HERE / "untuned" / "mnist-convnet.yaml", small_images),
            "digits-batchnorm": (HERE / "untuned" / "digits-batchnorm.yaml", small_images),
            "little-data": (HERE / "untuned" / "little-data.yaml", folders(data, "pizza_steak")),
        }

    def start(self, job: str, epochs: int, *more: str) -> tuple[Worker, Path]:
        config, overrides = self.jobs[job]
        run = Path(tempfile.mkdtemp(dir=self.scratch))
        return Worker(build("epochs", self.scratch), config, run, str(epochs), *overrides, *more), run

    def train(self, job: str) -> str:
        """Whole epochs with validation, after each side has decoded its images and warmed up."""
        ours, run = self.start(job, self.rounds + 1)
        theirs = Worker(sys.executable, HERE / "keras_epochs.py", run, ours.greeting)
        ours.seconds()
        pairs = [(ours.seconds(), theirs.seconds()) for _ in range(self.rounds)]
        share = float(theirs.greeting) / statistics.median(mine for mine, _ in pairs) / self.peak
        memory = ours.finish() + spilled(run, ours.greeting)
        return f"{comparison(pairs)}  {share:4.0%} of peak  memory {memory:.2f} GB, Keras {theirs.finish():.2f} GB"

    def frozen(self) -> str:
        """Ten epochs on a frozen base without augmentation, the first one included."""
        base = [
            "model.layers.0={MobileNetV2: {weights: none, trainable: false}}",
            "model.layers.1=GlobalAveragePooling2D",
        ]
        ours, run = self.start("vgg19", 10, *base, "augment={}", "preprocess.rescale=1/255")
        theirs = Worker(sys.executable, HERE / "keras_epochs.py", run, ours.greeting)
        mine, peer = zip(*[(ours.seconds(), theirs.seconds()) for _ in range(10)], strict=True)
        ours.finish()
        theirs.finish()
        return comparison([(sum(mine), sum(peer))])

    def untrained(self, name: str) -> Path:
        """Returns a job's model, or a base under a pooled head, as an H5 file."""
        more = ["fit.steps_per_epoch=1", "fit.validation_steps=1", "fit.batch_size=1"]
        if name in BASES:
            base = {name: {"weights": "none", "trainable": False, "pooling": "avg"}}
            layers = json.dumps([base, {"Dense": {"units": 3, "activation": "softmax"}}])
            more += [f"model.layers={layers}", f"preprocess.target_size={299 if name == 'Xception' else 224}"]
        worker, run = self.start("coral" if name in BASES else name, 1, *more)
        worker.process.kill()
        worker.process.wait()
        return run / "start.h5"

    def predict(self, name: str) -> str:
        """Batches of 32 preprocessed images through a loaded model."""
        model = self.untrained(name)
        ours = Worker(build("classify", self.scratch), model)
        theirs = Worker(sys.executable, HERE / "keras_classify.py", model)
        request = f"32 {prediction.TURN}"
        sides = {"Staghorn": partial(ours.seconds, request), "Keras": partial(theirs.seconds, request)}
        times = race(sides, self.rounds)
        ours.finish()
        theirs.finish()
        return against_fastest(times, "ms")

    def cold(self) -> str:
        """One photo, from the start of the process to its end."""
        model, photo = self.untrained("catdog"), min((self.data / "cats_dogs" / "test").glob("*/*"))
        script = HERE / "keras_one_photo.py"
        return comparison(
            [
                (timed(STAGHORN, "predict", model, photo), timed(sys.executable, script, model, photo))
                for _ in range(self.rounds)
            ]
        )

    def benchmarks(self) -> dict[str, Callable[[], str]]:
        all_of: dict[str, Callable[[], str]] = {job: partial(self.train, job) for job in self.jobs}
        all_of |= {
            f"predict-{name}": partial(self.predict, name) for name in ["cifar", "catdog", "tinyvgg", "coral", *BASES]
        }
        all_of |= {
            f"predict-{name}": partial(prediction.predict, base, self.scratch, self.rounds, self.peak)
            for name, base in (prediction.TUNED | prediction.UNTUNED).items()
        }
        all_of |= {
            f"{job.__name__}-{name}": partial(job, base, self.data / "pizza_steak" / "test", self.scratch, self.rounds)
            for job in (end_to_end.folder, end_to_end.serve, end_to_end.classify)
            for name, base in prediction.TUNED.items()
        }
        measuring = (self.data / "rsmas" / "train", self.scratch, self.rounds, self.peak)
        all_of |= {f"int8-{name}": partial(int8.predict, prediction.TUNED[name], *measuring) for name in int8.WEIGHTS}
        all_of |= {
            f"whole-{name}": partial(
                fine_tuning.train, job, self.trainers, self.data, self.scratch, self.rounds, self.peak
            )
            for name, job in fine_tuning.JOBS.items()
        }
        all_of["train-folder"] = partial(end_to_end.train, self.data / "rsmas", self.scratch, self.rounds)
        all_of |= {
            f"export-{name}": partial(exports.compare, base, self.scratch, self.rounds)
            for name, base in prediction.TUNED.items()
        }
        photos, corals = self.data / "pizza_steak" / "train", self.data / "rsmas"
        return all_of | {
            "cold-start": self.cold,
            "frozen-base": self.frozen,
            "heic": partial(heic.compare, photos, self.scratch, self.rounds),
            "pipeline": partial(script_output, HERE / "pipeline.py", "peers", photos),
            "filters": partial(script_output, HERE / "filters" / "compare.py", corals),
            "serving": partial(script_output, HERE / "serving.py", "--data", self.data),
        }


def spilled(run: Path, config: str) -> float:
    """Returns the GB of a run's image cache that lie on disk, where resident memory does not count them."""
    preprocess = json.loads(config)["preprocess"]
    images = len((run / "splits.csv").read_text().splitlines()) - 1
    size = math.prod(preprocess["target_size"]) * (3 if preprocess["color_mode"] == "rgb" else 1)
    return max(0, images * size - IMAGE_CACHE) / 1e9


def script_output(*command: str | Path) -> str:
    return "\n" + subprocess.check_output([sys.executable, *command], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="the benchmarks to run, or patterns such as 'serve-*'; default: all")
    parser.add_argument("--data", type=Path, default=os.environ.get("STAGHORN_TEST_DATA"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the programs and models for another run")
    parser.add_argument("--trainer", action="append", choices=fine_tuning.PEERS, help="of whole-*; default: all")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set STAGHORN_TEST_DATA to the data folder; docs/speed.md says where the sets come from")
    os.environ |= {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
    with tempfile.TemporaryDirectory() as scratch:
        keep, trainers = (arguments.keep or Path(scratch)).resolve(), arguments.trainer or fine_tuning.PEERS
        bench = Bench(arguments.data.resolve(), keep, arguments.rounds, trainers)
        benchmarks = bench.benchmarks()
        if unknown := [pattern for pattern in arguments.names if not fnmatch.filter(benchmarks, pattern)]:
            parser.error(f"choose from {', '.join(benchmarks)}, got {', '.join(unknown)}")
        print(f"peak {bench.peak / 1e9:.0f} GFLOP/s", flush=True)
        for name in [name for pattern in arguments.names or ["*"] for name in fnmatch.filter(benchmarks, pattern)]:
            print(f"{name:26}{benchmarks[name]()}", flush=True)


if __name__ == "__main__":
    main()
