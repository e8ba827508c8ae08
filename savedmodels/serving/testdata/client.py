"""Calls a running server as clients of TensorFlow Serving do. Prints how far each real model is from TensorFlow."""

import base64
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import requests
import tensorflow as tf
import tf_keras
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

job = json.load(sys.stdin)
stdout, sys.stdout = sys.stdout, sys.stderr
channel = grpc.insecure_channel(job["grpc"], options=[("grpc.enable_http_proxy", 0)])
stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
NUMBERS = [tf.float64, tf.float16, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]


def destination(name):
    return str(Path(job["folder"], name, "123"))


def save_half_plus_three():
    v1 = tf.compat.v1
    with v1.Session(graph=tf.Graph()) as session:
        examples = v1.placeholder(tf.string, [None])
        x = tf.identity(v1.parse_example(examples, {"x": v1.FixedLenFeature([1], tf.float32)})["x"])
        y = v1.Variable(0.5) * x + v1.Variable(3.0)
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(destination("half_plus_three"))
        signatures = {
            "serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y}),
            "tensorflow/serving/regress": v1.saved_model.regression_signature_def(examples, y),
            "classify": v1.saved_model.classification_signature_def(examples, tf.fill(tf.shape(y), "yes"), y),
        }
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def traced(function, **inputs):
    specs = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()]
    return tf.function(function).get_concrete_function(*specs)


def save_others():
    def mixed(tag, signal, sensor):
        return {"tag_bytes": tag, "sum": tf.reduce_sum(signal, 1), "large": sensor > 4}

    signatures = {d.name: traced(lambda x: {"y": x}, x=([None], d)) for d in [*NUMBERS, tf.bool, tf.string]}
    signatures["serving_default"] = traced(
        mixed, tag=([None], tf.string), signal=([None, 5], tf.int64), sensor=([None, 2, 2], tf.float32)
    )
    tf.saved_model.save(tf.Module(), destination("mixed"), signatures)
    centering = traced(lambda x: {"y": x - tf.reduce_mean(x)}, x=([None], tf.float32))
    tf.saved_model.save(tf.Module(), destination("centering"), centering)
    reading = traced(lambda path: {"text": tf.io.read_file(path)}, path=([], tf.string))
    tf.saved_model.save(tf.Module(), destination("reads_files"), reading)
    model = tf_keras.Sequential([tf_keras.layers.Dense(3, "softmax", input_shape=[4])])
    scaling = traced(lambda x: {"y": model(x / 255)}, x=([None, 4], tf.float32))
    model.save(destination("scaling_signature"), signatures=scaling)
    return scaling


def save_with_asset():
    """Like TensorFlow Serving's half_plus_two_tf2, which states one row and is sent three."""
    asset = Path(job["folder"], "foo.txt")
    asset.write_text("asset-file-contents")
    module = tf.Module()
    module.asset, module.half = tf.saved_model.Asset(str(asset)), tf.Variable(0.5)
    signature = traced(lambda x: {"y": module.half * x + 2}, x=([1], tf.float32))
    tf.saved_model.save(module, destination("with_asset"), signature)


def save_photo_models():
    """Their scores are the softmax of a photo's mean colour."""

    def of_pixels(x):
        return {"y": tf.nn.softmax(tf.reduce_mean(tf.cast(x, tf.float32), [1, 2]) / 255)}

    def of_files(x):
        return of_pixels(tf.map_fn(lambda file: tf.io.decode_png(file, 3), x, fn_output_signature=tf.uint8))

    tf.saved_model.save(tf.Module(), destination("takes_files"), traced(of_files, x=([None], tf.string)))
    tf.saved_model.save(tf.Module(), destination("takes_uint8"), traced(of_pixels, x=([None, 4, 4, 3], tf.uint8)))


def check_photos():
    colour = np.array([255, 0, 102], np.uint8)
    photo, want = tf.io.encode_png(np.tile(colour, [4, 4, 1])).numpy(), tf.nn.softmax(colour / 255)
    files = [{"b64": base64.b64encode(file).decode()} for file in (photo, photo[:45])]
    for name in ["takes_files", "takes_uint8"]:
        good, cut = rest(f"{name}:predict_image", {"instances": files})["predictions"]
        np.testing.assert_allclose(good["scores"], want, 1e-5)
        assert "error" in cut
        rest(f"{name}:predict_image", {"instances": files[1:]}, 400)
    np.testing.assert_allclose(rest("takes_files:predict", {"instances": files[:1]})["predictions"][0], want, 1e-5)


def rest(path, body=None, code=200):
    url = f"{job['rest']}/v1/models/{path}"
    reply = (
        requests.get(url)
        if body is None
        else requests.post(url, data=body if isinstance(body, str) else json.dumps(body))
    )
    assert reply.status_code == code and reply.headers["Content-Type"] == "application/json", (path, reply.text)
    return reply.json()


def wait_for(name, text):
    for _ in range(600):
        if text in requests.get(f"{job['rest']}/v1/models/{name}").text:
            return
        time.sleep(0.05)
    raise AssertionError(rest(name))


def same(got, want):
    assert json.dumps(got, sort_keys=True) == json.dumps(want, sort_keys=True), (got, want)


def check_rest():
    ok = {"error_code": "OK", "error_message": ""}
    for path in ["half_plus_three", "half_plus_three/versions/123", "half_plus_three/labels/stable"]:
        same(rest(path), {"model_version_status": [{"version": "123", "state": "AVAILABLE", "status": ok}]})
        same(rest(f"{path}:predict", '{"instances": [1.0,2.0,5.0]}'), {"predictions": [3.5, 4.0, 5.5]})
    same(rest("half_plus_three:predict", {"inputs": {"x": [[1], [2]]}}), {"outputs": [[3.5], [4.0]]})
    same(rest("half_plus_three:predict", {"inputs": {"x": [[1]], "id": "a"}}), {"outputs": [[3.5]]})
    unusual = [float("nan"), float("inf")]
    same(rest("half_plus_three:predict", {"instances": unusual}), {"predictions": unusual})
    examples = {"signature_name": "tensorflow/serving/regress", "examples": [{"x": 1.0}, {"x": 2.0}]}
    same(rest("half_plus_three:regress", examples), {"results": [3.5, 4.0]})
    shared = {"signature_name": "classify", "context": {"x": [1.0]}, "examples": [{"image": {"b64": "aW1hZ2U="}}]}
    same(rest("half_plus_three:classify", shared), {"results": [[["yes", 3.5]]]})
    same(rest("half:predict", {"instances": [1.0]}, 404), {"error": "Servable not found for request: Latest(half)"})
    same(rest("half_plus_three/versions/7", code=404), {"error": "Could not find version 7 of model half_plus_three"})
    assert "not found" in rest("half_plus_three:predict", {"instances": [1], "signature_name": "x"}, 400)["error"]
    assert "no examples" in rest("half_plus_three:regress", {"examples": [{"x": 1.0}]}, 400)["error"]

    metadata = rest("half_plus_three/metadata")
    same(metadata["model_spec"], {"name": "half_plus_three", "signature_name": "", "version": "123"})
    x = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["x"]
    dimensions = [{"size": "-1", "name": ""}, {"size": "1", "name": ""}]
    same([x["dtype"], x["tensor_shape"]], ["DT_FLOAT", {"dim": dimensions, "unknown_rank": False}])

    columns = {
        "tag": ["foo", "bar"],
        "signal": [[1, 2, 3, 4, 5], [3, 4, 1, 2, 6]],
        "sensor": [[[1, 2], [3, 4]], [[4, 5], [6, 8]]],
    }
    outputs = {
        "tag_bytes": [{"b64": base64.b64encode(tag).decode()} for tag in (b"foo", b"bar")],
        "sum": [15, 16],
        "large": (np.array(columns["sensor"]) > 4).tolist(),
    }

    def rows(table):
        return [{name: column[i] for name, column in table.items()} for i in range(2)]

    same(rest("mixed:predict", {"inputs": columns}), {"outputs": outputs})
    same(rest("mixed:predict", {"instances": rows(columns)}), {"predictions": rows(outputs)})
    for dtype in (d for d in NUMBERS if d.is_integer):
        ends = [int(dtype.min), int(dtype.max)]
        same(rest("mixed:predict", {"instances": ends, "signature_name": dtype.name}), {"predictions": ends})

    def centered(i):  # would be wrong if requests were batched together
        same(rest("centering:predict", {"instances": [i, i + 2]}), {"predictions": [-1.0, 1.0]})

    list(ThreadPoolExecutor(8).map(centered, range(40)))


def predict(name, signature="", outputs=(), **inputs):
    request = predict_pb2.PredictRequest(model_spec={"name": name, "signature_name": signature}, output_filter=outputs)
    for key, value in inputs.items():
        request.inputs[key].CopyFrom(value if hasattr(value, "tensor_content") else tf.make_tensor_proto(value))
    return stub.Predict(request, timeout=30)


def refused(code, text, *arguments, **inputs):
    try:
        predict(*arguments, **inputs)
    except grpc.RpcError as error:
        assert error.code().name == code and text in error.details(), error
    else:
        raise AssertionError(f"{arguments} {inputs} was answered")


def check_grpc():
    reply = predict("half_plus_three", x=[[1.0], [2.0]])
    assert reply.outputs["y"].float_val == [3.5, 4.0] and reply.model_spec.version.value == 123, reply
    assert reply.model_spec.signature_name == "serving_default"
    assert predict("half_plus_three", x=tf.make_tensor_proto(1.0, shape=[3, 1])).outputs["y"].float_val == [3.5] * 3
    for dtype in [*NUMBERS, tf.bool, tf.string]:
        values = {tf.bool: [True, False], tf.string: [b"\xff", b""]}.get(dtype) or [dtype.max, dtype.min]
        for sent in (values, values[1:]):  # as tensor_content, and in the typed field
            sent = np.array(sent, dtype.as_numpy_dtype)
            np.testing.assert_array_equal(tf.make_ndarray(predict("mixed", dtype.name, x=sent).outputs["y"]), sent)
    inputs = {"tag": [b"a"], "signal": np.ones((1, 5), np.int64), "sensor": np.ones((1, 2, 2), np.float32)}
    assert list(predict("mixed", outputs=["sum"], **inputs).outputs) == ["sum"]

    refused("NOT_FOUND", "Latest(half)", "half", x=[1.0])
    refused("FAILED_PRECONDITION", "not found", "half_plus_three", "absent", x=[1.0])
    refused("INVALID_ARGUMENT", "input tensor alias", "half_plus_three", z=[1.0])
    refused("INVALID_ARGUMENT", "output tensor alias", "half_plus_three", outputs=["z"], x=[1.0])
    refused("INVALID_ARGUMENT", "DT_FLOAT, got DT_INT32", "half_plus_three", x=[1])
    refused("INVALID_ARGUMENT", "must have shape", "half_plus_three", x=[[1.0, 2.0]])
    refused("INVALID_ARGUMENT", "at least one value", "half_plus_three", x=np.ones((0, 1), np.float32))
    short = tf.make_tensor_proto([1.0, 2.0])
    short.tensor_shape.dim[0].size = 3
    refused("INVALID_ARGUMENT", "8 bytes", "half_plus_three", x=short)
    refused("RESOURCE_EXHAUSTED", "at most", "half_plus_three", x=tf.make_tensor_proto(1.0, shape=[2**30, 1]))

    spec = {"name": "half_plus_three", "version_label": "stable"}
    asked = get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
    [status] = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus(asked).model_version_status
    assert (status.version, status.state) == (123, status.AVAILABLE)
    asked = get_model_metadata_pb2.GetModelMetadataRequest(model_spec=spec, metadata_field=["signature_def"])
    signatures = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(asked).metadata["signature_def"].Unpack(signatures)
    assert list(signatures.signature_def["serving_default"].inputs) == ["x"]
    examples = {"example_list": {"examples": [{"features": {"feature": {"x": {"float_list": {"value": [2.0]}}}}}]}}
    asked = regression_pb2.RegressionRequest(
        model_spec=spec | {"signature_name": "tensorflow/serving/regress"}, input=examples
    )
    assert stub.Regress(asked).result.regressions[0].value == 4
    asked = classification_pb2.ClassificationRequest(model_spec=spec | {"signature_name": "classify"}, input=examples)
    assert stub.Classify(asked).result.classifications[0].classes[0].label == "yes"


def difference(name, signature, count):
    """Returns the largest difference from TensorFlow, over both protocols."""
    positional, named = signature.structured_input_signature
    [(key, spec)] = (named or {spec.name: spec for spec in positional}).items()
    images = np.random.default_rng(0).integers(0, 256, [count, *spec.shape[1:]]).astype(np.float32)
    if "mnist" in name:
        images /= 255
    if "potato" in name:
        photos = sorted(Path(job["real"][name], "..", "samples").iterdir())
        images[:3] = [tf.image.resize(tf.io.decode_image(photo.read_bytes()), (256, 256)) for photo in photos]
    [(output, want)] = signature(**{key: tf.constant(images)}).items()
    over_grpc = tf.make_ndarray(predict(name, **{key: images}).outputs[output])
    over_rest = rest(f"{name}:predict", {"instances": images[:2].tolist()})["predictions"]
    return float(max(np.abs(over_grpc - want).max(), np.abs(over_rest - want[:2]).max()))


save_half_plus_three()
scaling_signature = save_others()
save_with_asset()
save_photo_models()
for model in ["half_plus_three", "mixed", "centering", "scaling_signature", "with_asset", "takes_files", "takes_uint8"]:
    wait_for(model, "AVAILABLE")
wait_for("reads_files", "ReadFile, which can reach files")
rest("reads_files:predict", {"inputs": destination("reads_files")}, 404)
check_rest()
check_grpc()
check_photos()
same(rest("with_asset:predict", {"instances": [1.0, 2.0, 5.0]}), {"predictions": [2.5, 3.0, 4.5]})
assert difference("scaling_signature", scaling_signature, 3) < 1e-6
loaded = {name: tf.saved_model.load(path) for name, path in job["real"].items()}
# Six images of 256 pixels are over gRPC's usual limit of 4 MiB.
json.dump({name: difference(name, model.signatures["serving_default"], 6) for name, model in loaded.items()}, stdout)
