"""Times Staghorn's filters beside OpenCV's, on the same images and threads, in interleaved rounds.

    tools/setup/run.sh python tools/bench/filters/compare.py FOLDER_OF_JPEGS

Each side gives whole images to its threads. The two must give the same bytes.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

SIDE, IMAGES, PASSES, ROUNDS = 224, 64, 4, 7

BLUR = {"gaussian_blur": 5}
LUMA = {"clahe": {"clip_limit": 5}}
PER_CHANNEL = {"clahe": {"clip_limit": 5, "mode": "per_channel"}}
MEDIAN = {"median_blur": 5}
CHAINS: dict[str, list[Any]] = {
    "CLAHE on luma, blur": [LUMA, BLUR],
    "CLAHE per channel, blur": [PER_CHANNEL, BLUR],
    "blur, CLAHE per channel and on luma": [BLUR, PER_CHANNEL, LUMA],
    "blur": [BLUR],
    "median": [MEDIAN],
}


def opencv_step(step: Any) -> Callable[[Any], Any]:
    clahe = cv2.createCLAHE(5, (8, 8))

    def on_luma(image: Any) -> Any:
        converted = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
        cv2.insertChannel(clahe.apply(cv2.extractChannel(converted, 0)), converted, 0)
        return cv2.cvtColor(converted, cv2.COLOR_YCrCb2RGB)

    if step is BLUR:
        return lambda image: cv2.GaussianBlur(image, (5, 5), 0)
    if step is MEDIAN:
        return lambda image: cv2.medianBlur(image, 5)
    if step is PER_CHANNEL:
        return lambda image: cv2.merge([clahe.apply(plane) for plane in cv2.split(image)])
    return on_luma


def time_opencv(images: Any, chain: list[Any], threads: int) -> tuple[float, int]:
    filtered = list(images)

    def work(worker: int) -> None:
        steps = [opencv_step(step) for step in chain]
        for index in list(range(worker, len(images), threads)) * PASSES:
            image = images[index]
            for step in steps:
                image = step(image)
            filtered[index] = image

    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(work, range(threads)))
        seconds = time.perf_counter() - start
    return seconds, zlib.crc32(np.stack(filtered).tobytes())


def time_staghorn(worker: subprocess.Popen[str], file: Path, chain: list[Any], threads: int) -> tuple[float, int]:
    assert worker.stdin and worker.stdout
    job = {"Images": str(file), "Side": SIDE, "Filters": chain, "Threads": threads, "Passes": PASSES}
    print(json.dumps(job), file=worker.stdin, flush=True)
    result = json.loads(worker.stdout.readline())
    return result["Seconds"], result["Checksum"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for .jpg files, subfolders too")
    paths = sorted(parser.parse_args().folder.rglob("*.jpg"))
    if not paths:
        parser.error("the folder has no .jpg file")
    chosen = paths[:: max(1, len(paths) // IMAGES)][:IMAGES]
    images = np.stack([cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (SIDE, SIDE)) for path in chosen])
    cv2.setNumThreads(1)
    print("| Filters | Threads | OpenCV, µs an image | Staghorn | Speed-up |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "images"
        images.tofile(file)
        pipe = subprocess.PIPE
        with subprocess.Popen(["go", "run", "."], cwd=Path(__file__).parent, stdin=pipe, stdout=pipe, text=True) as go:
            for name, chain in CHAINS.items():
                for threads in sorted({1, len(os.sched_getaffinity(0))}):
                    rounds = [
                        (time_staghorn(go, file, chain, threads), time_opencv(images, chain, threads))
                        for _ in range(ROUNDS)
                    ]
                    if any(ours[1] != theirs[1] for ours, theirs in rounds):
                        raise SystemExit(f"{name}: Staghorn's pixels differ from OpenCV's")
                    ours_time, opencv_time = (
                        statistics.median(seconds for seconds, _ in side) * 1e6 / PASSES / len(images)
                        for side in zip(*rounds, strict=True)
                    )
                    print(
                        f"| {name} | {threads} | {opencv_time:.0f} | {ours_time:.0f} | {opencv_time / ours_time:.1f}x |"
                    )


if __name__ == "__main__":
    main()
