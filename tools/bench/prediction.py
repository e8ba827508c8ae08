"""Times the prediction of a base beside ONNX Runtime and OpenVINO, in all their modes."""

import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import CACHE, HERE, PEERS_PYTHON, Side, Worker, against_fastest, build, race

BATCH = 16
TURN = 0.4  # the least seconds that a side runs in a round


@dataclass(frozen=True)
class Base:
    name: str  # Staghorn's
    timm: str
    gflop: float  # of direct convolutions and products, for one image
    size: int = 224

    def onnx(self, features: bool = False) -> Path:
        """Returns the peers' model, which is exported once."""
        file = CACHE / f"{self.timm}-{self.size}{'-features' if features else ''}.onnx"
        if not file.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            arguments = [self.timm, str(self.size), "0" if features else "10", str(file)]
            subprocess.run([PEERS_PYTHON, HERE / "peer_export.py", *arguments], check=True, stdout=subprocess.DEVNULL)
        return file

    def saved(self, scratch: Path) -> Path:
        """Returns the same network as Staghorn's model."""
        file = scratch / f"{self.name}-{self.size}.h5"
        if not file.exists():
            subprocess.check_call([build("base", scratch), self.name, str(self.size), file])
        return file


TUNED = {
    "ResNet50": Base("ResNet50", "resnet50", 8.17),
    "MobileNetV2": Base("MobileNetV2", "mobilenetv2_100", 0.599),
    "MobileNetV3Large": Base("MobileNetV3Large", "mobilenetv3_large_100", 0.431),
    "EfficientNetB0": Base("EfficientNetB0", "efficientnet_b0", 0.769),
    "DINOv2": Base("DINOv2", "vit_small_patch14_dinov2", 12.25),
    "ConvNeXtTiny": Base("ConvNeXtTiny", "convnext_tiny", 8.91),
}
# No kernel may be tuned on these.
UNTUNED = {
    "ResNet18": Base("ResNet18", "resnet18", 3.63),
    "DenseNet121": Base("DenseNet121", "densenet121", 5.67),
    "EfficientNetV2B0": Base("EfficientNetV2B0", "tf_efficientnetv2_b0", 1.43),
    "MobileNetV2-160": Base("MobileNetV2", "mobilenetv2_100", 0.306, 160),
    "ResNet50-288": Base("ResNet50", "resnet50", 13.51, 288),
}


def modes_for(batch: int) -> list[str]:
    """Returns the modes of runtimes.py that suit a batch."""
    aims = ["latency", "throughput"] if batch > 1 else ["latency"]
    return [f"{runtime}-{aim}" for runtime in ("onnxruntime", "openvino") for aim in aims]


def peer_sides(peer: Worker, batch: int, label: str = "") -> dict[str, Side]:
    """Returns the modes of a worker of peer_classify.py that suit a batch."""
    return {mode + label: partial(peer.seconds, f"{mode} {batch} {TURN}") for mode in modes_for(batch)}


def predict(base: Base, scratch: Path, rounds: int, peak: float) -> str:
    """Preprocessed images through a loaded model, in batches and one at a time."""
    ours = Worker(build("classify", scratch), base.saved(scratch))
    peer = Worker(PEERS_PYTHON, HERE / "peer_classify.py", base.onnx(), str(base.size))
    report = ""
    for batch in (BATCH, 1):
        times = race({"Staghorn": partial(ours.seconds, f"{batch} {TURN}")} | peer_sides(peer, batch), rounds)
        report += f"\n  batch {batch:<3}{against_fastest(times, 'ms', base.gflop * 1e9 / peak)}"
    ours.finish()
    peer.finish()
    return report
