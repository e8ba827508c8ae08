"""ONNX Runtime and OpenVINO, each set up as its documentation advises for latency and for throughput.

A mode takes an ONNX file and the shape of the batches, and returns the function that scores one.
"""

import io
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

os.environ["CI"] = "true"  # or importing OpenVINO would send its makers a usage event
CORES = len(os.sched_getaffinity(0))
type Scorer = Callable[[np.ndarray], np.ndarray]


def onnxruntime_latency(model: Path, shape: Sequence[int], threads: int = CORES) -> Scorer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", shape[0])
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda images: session.run(None, {name: images})[0]


def onnxruntime_throughput(model: Path, shape: Sequence[int]) -> Scorer:
    """Each core takes an image at a time."""
    score, pool = onnxruntime_latency(model, [1, *shape[1:]], threads=1), ThreadPoolExecutor(CORES)
    return lambda images: np.concatenate(list(pool.map(score, images[:, None])))


def compiled(model: Path, shape: Sequence[int], hint: str) -> Any:
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape(list(shape))
    # Without f32, OpenVINO would compute in bfloat16 on the processors that have it.
    return core.compile_model(graph, "CPU", {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": "f32"})


def openvino_latency(model: Path, shape: Sequence[int], hint: str = "LATENCY") -> Scorer:
    """Each thread that calls it has a request of its own."""
    runner = compiled(model, shape, hint)
    request_of = cache(lambda _thread: runner.create_infer_request())
    return lambda images: request_of(threading.get_ident()).infer(images, share_inputs=True)[0]


def openvino_throughput(model: Path, shape: Sequence[int]) -> Scorer:
    """As many requests of one image are in progress as OpenVINO finds best."""
    import openvino

    queue = openvino.AsyncInferQueue(compiled(model, [1, *shape[1:]], "THROUGHPUT"))
    rows: dict[int, np.ndarray] = {}
    queue.set_callback(lambda request, i: rows.update({i: request.get_output_tensor().data.copy()}))

    def score(images: np.ndarray) -> np.ndarray:
        for i, image in enumerate(images):
            queue.start_async(image[None], i, share_inputs=True)
        queue.wait_all()
        return np.concatenate([rows[i] for i in range(len(images))])

    return score


MODES: dict[str, Callable[[Path, Sequence[int]], Scorer]] = {
    "onnxruntime-latency": onnxruntime_latency,
    "onnxruntime-throughput": onnxruntime_throughput,
    "openvino-latency": openvino_latency,
    "openvino-throughput": openvino_throughput,
}


def photo_scorer(
    mode: str, model: Path, size: int, resampling: Image.Resampling = Image.Resampling.NEAREST
) -> Callable[[bytes], np.ndarray]:
    """Returns the function that scores one file. In a throughput mode, a thread for each core should call it."""
    on_one_core = {
        "onnxruntime-throughput": partial(onnxruntime_latency, threads=1),
        "openvino-throughput": partial(openvino_latency, hint="THROUGHPUT"),
    }
    score = on_one_core.get(mode, MODES[mode])(model, [1, 3, size, size])
    mean, deviation = (
        255 * np.array(v, np.float32)[:, None, None] for v in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )

    def scores(file: bytes) -> np.ndarray:
        image: Image.Image = Image.open(io.BytesIO(file))
        if image.mode != "RGB":
            image = image.convert("RGB")
        pixels = np.asarray(image.resize((size, size), resampling)).transpose(2, 0, 1).astype(np.float32, order="C")
        pixels -= mean
        pixels /= deviation
        return score(pixels[None])[0]

    return scores
