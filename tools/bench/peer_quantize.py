"""peer_quantize.py METHOD MODEL SIZE OUT: writes a peer's own int8 form of an ONNX file, as its documentation advises.

The methods are onnxruntime-static, onnxruntime-dynamic and openvino. Only the result's speed matters, so it is
calibrated on noise.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

# Without these, OpenVINO, NNCF and ONNX Runtime would report their use to their makers.
os.environ |= {"CI": "true", "NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}

method, model, size, out = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
images = list(np.random.default_rng(1).standard_normal((4, 1, 3, size, size), np.float32))


def with_openvino() -> None:
    import nncf
    import openvino

    graph = openvino.Core().read_model(model)
    kind = nncf.ModelType.TRANSFORMER if "vit" in model.name else None
    quantized = nncf.quantize(graph, nncf.Dataset(images), subset_size=len(images), model_type=kind)
    openvino.save_model(quantized, out, compress_to_fp16=False)


def with_onnxruntime(prepared: Path) -> None:
    import onnx
    from onnxruntime import quantization

    quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
    # Without VNNI, weights of 8 bits would saturate.
    narrow = "vnni" not in Path("/proc/cpuinfo").read_text()
    if method == "onnxruntime-dynamic":
        quantization.quantize_dynamic(prepared, out, ["MatMul"], per_channel=True, reduce_range=narrow)
        return
    name = onnx.load(prepared).graph.input[0].name
    feeds = iter([{name: image} for image in images])
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(prepared, out, reader, per_channel=True, reduce_range=narrow, activation_type=unsigned)


if method == "openvino":
    with_openvino()
else:
    with tempfile.TemporaryDirectory() as scratch:
        with_onnxruntime(Path(scratch) / "prepared.onnx")
