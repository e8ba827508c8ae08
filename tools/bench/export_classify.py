"""export_classify.py FILE...: answers each line `INDEX SECONDS` with the seconds that an image takes in that file.

It runs for at least that long, in ONNX Runtime or LiteRT by the file's ending, on all cores.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from runtimes import CORES


def load(file: Path) -> Callable[[], object]:
    random = np.random.default_rng(1)
    if file.suffix == ".onnx":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = CORES
        options.add_session_config_entry("session.set_denormal_as_zero", "1")  # random weights give such numbers
        options.add_session_config_entry("session.force_spinning_stop", "1")  # it would take time from the other side
        session = onnxruntime.InferenceSession(file, options)
        (images,) = session.get_inputs()
        return partial(session.run, None, {images.name: random.random([1, *images.shape[1:]], np.float32)})
    interpreter = Interpreter(str(file), num_threads=CORES)
    interpreter.allocate_tensors()
    (details,) = interpreter.get_input_details()
    interpreter.set_tensor(details["index"], random.random(details["shape"], np.float32))
    return interpreter.invoke


models = [load(Path(name)) for name in sys.argv[1:]]
for run in models * 2:
    run()
print("ready", flush=True)
for line in sys.stdin:
    index, seconds = line.split()
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < float(seconds):
        models[int(index)]()
        count += 1
    print((time.perf_counter() - start) / count, flush=True)
