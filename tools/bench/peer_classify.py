"""peer_classify.py MODEL SIZE: answers each line `MODE BATCH SECONDS` with the seconds that an image takes.

It runs batches for at least that long. The modes are those of runtimes.py.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from runtimes import MODES, Scorer

model, size = Path(sys.argv[1]), int(sys.argv[2])


@cache
def warmed_up(mode: str, batch: int) -> tuple[Scorer, np.ndarray]:
    images = np.random.default_rng(1).random((batch, 3, size, size), np.float32)
    score = MODES[mode](model, images.shape)
    score(images)
    return score, images


print("ready", flush=True)
for line in sys.stdin:
    mode, batch, seconds = line.split()
    score, images = warmed_up(mode, int(batch))
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < float(seconds):
        count += len(score(images))
    print((time.perf_counter() - start) / count, flush=True)
