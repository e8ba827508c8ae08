"""peer_classify.py MODEL SIZE: answers each line `MODE BATCH SECONDS [PHOTO]` with the seconds that an image takes.

It runs batches, or classifies the photo, for at least that long. The modes are those of runtimes.py.
"""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from runtimes import MODES, photo_scorer

model, size = Path(sys.argv[1]), int(sys.argv[2])


@cache
def warmed_up(mode: str, batch: int, photo: str = "") -> Callable[[], np.ndarray]:
    if photo:
        run = partial(photo_scorer(mode, model, size), Path(photo).read_bytes())
    else:
        images = np.random.default_rng(1).random((batch, 3, size, size), np.float32)
        run = partial(MODES[mode](model, images.shape), images)
    run()
    return run


print("ready", flush=True)
for line in sys.stdin:
    mode, batch, seconds, *photo = line.strip().split(maxsplit=3)
    run = warmed_up(mode, int(batch), *photo)
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < float(seconds):
        run()
        count += int(batch)
    print((time.perf_counter() - start) / count, flush=True)
