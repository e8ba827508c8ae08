"""Times reading HEIC photos of 12 megapixels and resizing them to 224 pixels, beside pillow-heif on as many threads.

Unless the folder has HEIC files, four are made from its JPEG files: in tiles of 512 pixels, as a phone writes them,
and two of them turned. The files are read over and over until the count is reached.
"""

import argparse
import itertools
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pillow_heif
from harness import Worker, against_fastest, build, race
from PIL import Image

WIDTH, HEIGHT, CELL = 4032, 3024, 504


def photos_from(folder: Path, scratch: Path) -> list[Path]:
    if own := sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".heic"):
        return own
    sources = itertools.cycle(sorted(folder.rglob("*.jpg")))
    paths = [scratch / f"mosaic-{number}.heic" for number in range(4)]
    for path, orientation in zip(paths, [1, 6, 1, 6], strict=True):
        if path.exists():
            continue
        mosaic, exif = Image.new("RGB", (WIDTH, HEIGHT)), Image.Exif()
        for corner in itertools.product(range(0, WIDTH, CELL), range(0, HEIGHT, CELL)):
            mosaic.paste(Image.open(next(sources)).resize((CELL, CELL)), corner)
        exif[0x0112] = orientation
        file = pillow_heif.from_bytes("RGB", mosaic.size, mosaic.tobytes())
        file.save(path, exif=exif.tobytes(), quality=50, tile_size=512, enc_params={"preset": "superfast"})
    return paths


def read_with_pillow(paths: list[Path], threads: int) -> float:
    def read(path: Path) -> None:
        with Image.open(path) as photo:
            photo.resize((224, 224), Image.Resampling.BILINEAR)

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, paths))
    return time.perf_counter() - start


def compare(folder: Path, scratch: Path, rounds: int, count: int = 400) -> str:
    # Each photo has one thread, and the peer skips the other images that a file may hold.
    pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)
    paths = list(itertools.islice(itertools.cycle(photos_from(folder, scratch)), count))
    threads = os.process_cpu_count() or 1
    ours = Worker(build("photos", scratch), str(threads), *paths)
    times = race({"Staghorn": ours.seconds, "pillow-heif": lambda: read_with_pillow(paths, threads)}, rounds)
    return f"{against_fastest(times)}  {count} photos on {threads} threads  memory {ours.finish():.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the program and the photos for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        kept = (arguments.keep or Path(temporary)).resolve()
        print(compare(arguments.folder, kept, arguments.rounds, arguments.count))
