"""Tuned Keras on the model and the images of a run that tools/bench/epochs has begun.

keras_epochs.py RUN CONFIG_AS_JSON prints the arithmetic of one epoch, in FLOP, once it is warm. Then each line on
standard input starts an epoch, and is answered with the seconds that it took, including its validation.
"""

import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import keras
import tuned

SMALL_STEP = 5e9  # FLOP; for steps under this, Python's overhead shows and steps_per_execution helps


def flop(model: Any) -> tuple[float, float]:
    """Returns the direct arithmetic for one image: of a prediction, and of a training step."""
    forward, step, gradient_flows = 0.0, 0.0, False
    for layer in model.layers:
        kernels = [weight for weight in layer.weights if len(weight.shape) > 1]
        work = 2 * math.prod(layer.output.shape[1:-1]) * sum(math.prod(kernel.shape) for kernel in kernels)
        trains = bool(layer.trainable_weights)
        forward, step = forward + work, step + work * (1 + trains + gradient_flows)
        gradient_flows = gradient_flows or trains
    return forward, step


def main() -> None:
    run, config = Path(sys.argv[1]), json.loads(sys.argv[2])
    batch_size = config["fit"]["batch_size"]
    model = keras.models.load_model(run / "start.h5")
    forward, step = flop(model)
    optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
    steps_per_execution = 32 if step * batch_size < SMALL_STEP else 1
    model.compile(
        optimizer, model.loss, metrics=["accuracy"], jit_compile=False, steps_per_execution=steps_per_execution
    )

    training, validation = (tuned.split_of(run, split, model) for split in ("train", "validation"))
    work = len(training) * step + len(validation) * forward
    training = tuned.batches(training.shuffle(len(training)), batch_size, config.get("augment", {}))
    validation = tuned.batches(validation, batch_size, {})

    def fit(training: Any, validation: Any) -> float:
        start = time.perf_counter()
        model.fit(training, validation_data=validation, shuffle=False, verbose=0)
        return time.perf_counter() - start

    fit(training.take(2 * steps_per_execution - 1), validation.take(2 * steps_per_execution - 1))
    print(work, flush=True)
    for _ in sys.stdin:
        print(fit(training, validation), flush=True)


if __name__ == "__main__":
    main()
