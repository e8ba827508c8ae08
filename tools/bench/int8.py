"""Times an int8 export beside ONNX Runtime and OpenVINO, in float32 and in their own int8."""

import json
import subprocess
from functools import partial
from pathlib import Path

from harness import CACHE, HERE, PEERS_PYTHON, STAGHORN, Worker, against_fastest, build, race
from prediction import BATCH, TURN, Base, peer_sides

# Which layers stay in float32 depends on the weights, so ours are real ones.
WEIGHTS = {
    "ResNet50": "timm/resnet50.a1_in1k",
    "DINOv2": "facebook/dinov2-small",
    "MobileNetV3Large": "timm/mobilenetv3_large_100.ra_in1k",
    "ConvNeXtTiny": "timm/convnext_tiny.fb_in22k_ft_in1k",
}
CLASSES = 3


def exported(base: Base, images: Path, scratch: Path) -> Path:
    """Returns the base under a linear probe of a few classes, as `export --int8` writes it."""
    run, model = scratch / f"{base.name}-{base.size}-run", scratch / f"{base.name}-{base.size}-int8"
    if not model.exists():
        pooling = "token" if base.name == "DINOv2" else "avg"
        frozen = {"weights": f"hf:{WEIGHTS[base.name]}", "include_top": False, "trainable": False, "pooling": pooling}
        config = {
            "data": {"train": str(images), "classes": sorted(folder.name for folder in images.iterdir())[:CLASSES]},
            "preprocess": {"target_size": base.size},
            "model": {"layers": [{base.name: frozen}, {"Dense": {"units": CLASSES, "activation": "softmax"}}]},
            "fit": {"linear_probe": {}},
        }
        (file := run.with_suffix(".json")).write_text(json.dumps(config))
        for command in (["train", file, "-o", run, "--force"], ["export", run, model, "--int8", "--max-loss", "100"]):
            subprocess.run([STAGHORN, *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return model


def quantized(base: Base, method: str) -> Path:
    """Returns a peer's int8 model, which is made once."""
    file = CACHE / f"{base.onnx().stem}-{method}{'.xml' if method == 'openvino' else '.onnx'}"
    if not file.exists():
        arguments = [method, str(base.onnx()), str(base.size), str(file)]
        subprocess.run([PEERS_PYTHON, HERE / "peer_quantize.py", *arguments], check=True, capture_output=True)
    return file


def predict(base: Base, images: Path, scratch: Path, rounds: int, peak: float) -> str:
    """Preprocessed images through a loaded model, in batches and one at a time. The peak is that of float32."""
    # ONNX Runtime's documentation advises dynamic quantization for transformers.
    methods = ["onnxruntime-dynamic" if base.name == "DINOv2" else "onnxruntime-static", "openvino"]
    files = [base.onnx(), *(quantized(base, method) for method in methods)]
    ours = Worker(build("classify", scratch), exported(base, images, scratch))
    floating, *rounded = (Worker(PEERS_PYTHON, HERE / "peer_classify.py", file, str(base.size)) for file in files)
    report = ""
    for batch in (BATCH, 1):
        mine = {"Staghorn int8": partial(ours.seconds, f"{batch} {TURN}")}
        rivals = {"float32": peer_sides(floating, batch), "int8": {}}
        for method, peer in zip(methods, rounded, strict=True):
            sides = peer_sides(peer, batch, " int8")
            rivals["int8"] |= {name: side for name, side in sides.items() if name.startswith(method.split("-")[0])}
        times = race(mine | rivals["float32"] | rivals["int8"], rounds)
        for kind, sides in rivals.items():
            compared = against_fastest({name: times[name] for name in mine | sides}, "ms", base.gflop * 1e9 / peak)
            report += f"\n  batch {batch:<3}against {kind:8}{compared}"
    for worker in (ours, floating, *rounded):
        worker.finish()
    return report
