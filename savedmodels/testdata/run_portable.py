"""Runs .onnx and .tflite files, and reports their outputs by runtime and what they hold."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import openvino
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

core = openvino.Core()


def run_onnx(path, images):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    core.read_model(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return {
        "outputs": {"ONNX Runtime": dict(zip(names, session.run(None, {"images": images}), strict=True))},
        "ops": [node.op_type for node in model.graph.node],
        "notes": session.get_modelmeta().custom_metadata_map.get("staghorn"),
    }


def run_tflite(path, images):
    model = schema.ModelT.InitFromPackedBuf(open(path, "rb").read())  # noqa: SIM115
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    runtimes = {"LiteRT": OpResolverType.AUTO, "LiteRT alone": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}
    return {
        "outputs": {
            name: Interpreter(path, num_threads=1, experimental_op_resolver_type=resolver).get_signature_runner()(
                images=images
            )
            for name, resolver in runtimes.items()
        },
        "ops": [names[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators],
        "notes": next((bytes(model.buffers[entry.buffer].data).decode() for entry in model.metadata), None),
    }


def run(case):
    images = np.array(case["images"], np.float32).reshape(case["shape"])
    try:
        return (run_onnx if case["path"].endswith(".onnx") else run_tflite)(case["path"], images)
    except Exception as error:
        return {"error": repr(error)}


json.dump([run(case) for case in json.load(sys.stdin)], sys.stdout, default=lambda array: array.ravel().tolist())
