"""peer_photos.py MODE MODEL SIZE DIR: prints the class of each photo in the folders of DIR."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runtimes import CORES, photo_scorer

mode, model, size, folder = sys.argv[1:]
score, photos = photo_scorer(mode, Path(model), int(size)), sorted(Path(folder).glob("*/*"))
with ThreadPoolExecutor(CORES) as pool:
    for photo, scores in zip(photos, pool.map(lambda photo: score(photo.read_bytes()), photos), strict=True):
        print(photo, scores.argmax())
