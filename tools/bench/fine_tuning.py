"""Times steps that train a whole base, beside PyTorch and Keras."""

import os
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from harness import CACHE, HERE, PEERS_PYTHON, Worker, against_fastest, build, race
from prediction import TUNED, UNTUNED, Base

PEERS = ["pytorch", "pytorch-compiled", "keras"]


@dataclass(frozen=True)
class Job:
    base: Base
    size: int
    batch: int
    steps: int  # in a round


JOBS = {
    "ResNet50": Job(TUNED["ResNet50"], 128, 24, 1),
    "MobileNetV2": Job(TUNED["MobileNetV2"], 160, 24, 3),
    "EfficientNetB0": Job(TUNED["EfficientNetB0"], 160, 24, 2),
    "DINOv2": Job(TUNED["DINOv2"], 224, 8, 1),
    # No kernel may be tuned on these.
    "ResNet18": Job(UNTUNED["ResNet18"], 224, 16, 1),
    "EfficientNetV2B0": Job(UNTUNED["EfficientNetV2B0"], 192, 16, 2),
    "ConvNeXtTiny": Job(TUNED["ConvNeXtTiny"], 160, 16, 1),
}


def train(job: Job, peers: list[str], data: Path, scratch: Path, rounds: int, peak: float) -> str:
    """Staghorn runs as `train` does, with its images. The peers repeat one batch that is ready."""
    model, batch, steps = replace(job.base, size=job.size).saved(scratch), str(job.batch), str(job.steps)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / "inductor")
    torch: list[str | Path] = [PEERS_PYTHON, HERE / "torch_steps.py", job.base.timm, str(job.size), batch, steps]
    commands: dict[str, list[str | Path]] = {
        "pytorch": [*torch, "eager"],
        "pytorch-compiled": [*torch, "compiled"],
        "keras": [sys.executable, HERE / "keras_steps.py", model, batch, steps],
    }
    settings = [f"data.train={data / 'rsmas' / 'train'}", f"model.from={model}", f"fit.batch_size={batch}"]
    with tempfile.TemporaryDirectory(dir=scratch) as run:
        workers = {"Staghorn": Worker(build("steps", scratch), HERE / "whole-base.yaml", run, steps, *settings)}
        workers |= {peer: Worker(*commands[peer]) for peer in peers}
        times = race({name: worker.seconds for name, worker in workers.items()}, rounds)
        memory = "  ".join(f"{name} {worker.finish():.2f} GB" for name, worker in workers.items())
    # Each product has two more in the backward pass.
    flop = 3 * job.batch * job.base.gflop * 1e9 * (job.size / job.base.size) ** 2
    return f"{against_fastest(times, 's', flop / peak)}\n  memory   {memory}"
