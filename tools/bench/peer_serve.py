"""A FastAPI server with a route for each mode of runtimes.py. MODEL is an ONNX file, and SIZE the side of its images.

A latency mode runs on the event loop. A throughput mode has a thread for each core: Pillow and both runtimes let go
of Python's lock while they work.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fastapi import FastAPI, Request
from runtimes import CORES, MODES, photo_scorer

scorers = {mode: photo_scorer(mode, Path(os.environ["MODEL"]), int(os.environ["SIZE"])) for mode in MODES}
app, pool = FastAPI(), ThreadPoolExecutor(CORES)


@app.post("/{mode}")
async def classify(mode: str, request: Request) -> dict[str, list[float]]:
    score, file = scorers[mode], await request.body()
    scores = score(file) if mode.endswith("latency") else await asyncio.wrap_future(pool.submit(score, file))
    return {"scores": scores.tolist()}
