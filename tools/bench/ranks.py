"""Times the coral job on one and on two one-core MPI ranks, and projects it to more. Run nothing else meanwhile.

It needs `make build` with MPI, and rsmas in the data folder.
"""

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import EXAMPLES, STAGHORN, folders

CONFIG = EXAMPLES / "coral-cnn.yaml"
TIMED_STEPS = 12
BYTES_PER_SECOND = {"10 Gbit/s": 10e9 / 8, "100 Gbit/s": 100e9 / 8}
LATENCY = 10e-6  # seconds for one message; assumed, like the rates above
CHUNK = 1 << 20  # bytes of one collective, as in training/cluster


def epoch_seconds(ranks: int, overrides: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as run:
        launch = ["mpirun", "-n", str(ranks), "--bind-to", "core"]
        settings = [f"--set={override}" for override in overrides]
        done = subprocess.run(
            [*launch, str(STAGHORN), "train", str(CONFIG), "-o", run, "--device=cpu", *settings],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        with open(Path(run) / "history.csv", newline="") as file:
            return [float(row["seconds"]) for row in csv.DictReader(file)]


def step_seconds(ranks: int, images_each: int, data: Path) -> float:
    """Times full batches in a first epoch without validation, beside which no checkpoint is written."""
    overrides = [*folders(data, "rsmas"), "data.validation=''", f"data.test={data / 'rsmas' / 'test'}", "fit.epochs=1"]
    overrides += [f"fit.batch_size={ranks * images_each}", f"fit.steps_per_epoch={TIMED_STEPS}"]
    return epoch_seconds(ranks, overrides)[0] / TIMED_STEPS


def network_seconds(ranks: int, size: int, rate: float) -> float:
    """Models each chunk's sum as a reduce-scatter and an all-gather by halving, on a link for each rank."""
    return 2 * size * (ranks - 1) / ranks / rate + 2 * math.log2(ranks) * LATENCY * math.ceil(size / CHUNK)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("STAGHORN_TEST_DATA"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set STAGHORN_TEST_DATA to the data folder; docs/speed.md says where the sets come from")
    data, rounds = arguments.data.resolve(), range(arguments.rounds)

    job = [*folders(data, "rsmas"), "fit.epochs=6"]
    pairs = [[statistics.median(epoch_seconds(ranks, job)[1:]) for ranks in (1, 2)] for _ in rounds]
    one, two = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [alone / together for alone, together in pairs]
    print(f"epoch: 1 rank {one:.3f} s, 2 ranks {two:.3f} s, {one / two:.2f}x ({min(ratios):.2f}-{max(ratios):.2f})")

    cases = [(1, 16), (1, 4), (2, 4)]
    times = zip(*[[step_seconds(*case, data) for case in cases] for _ in rounds], strict=True)
    sixteen, four, four_together = map(statistics.median, times)
    per_image = (sixteen - four) / 12
    fixed, exchange = four - 4 * per_image, four_together - four
    summary = json.loads(subprocess.check_output([STAGHORN, "summary", CONFIG, "--json"]))
    size = 4 * summary["trainable_params"]
    print(f"step: {fixed * 1e3:.0f} ms + {per_image * 1e3:.1f} ms an image; two ranks add {exchange * 1e3:.0f} ms")
    print(f"each step sums {size / 1e6:.1f} MB")

    print("projected speed over one rank on the same batch, at", " and ".join(BYTES_PER_SECOND))
    for batch in (64, 256, 1024):
        for ranks in (4, 16, 64):
            computing = fixed + exchange + per_image * batch / ranks
            steps = [computing + network_seconds(ranks, size, rate) for rate in BYTES_PER_SECOND.values()]
            print(f"batch {batch:4} {ranks:2} ranks", *(f"{(fixed + per_image * batch) / s:5.1f}x" for s in steps))


if __name__ == "__main__":
    main()
