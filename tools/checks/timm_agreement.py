"""Compares Staghorn with timm on photos, from the file to the class probabilities.

It needs a Python with timm, which `make test` does not install:  python tools/checks/timm_agreement.py PHOTO...
With --siblings it checks every other architecture that loads, on random weights that timm saves.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from PIL import Image
from safetensors.torch import save_file

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 1e-4
CACHES = [Path(HF_HUB_CACHE).parent, Path(os.environ.get("STAGHORN_CACHE", Path.home() / ".cache/staghorn"), "weights")]
PRETRAINED = {
    "resnet18.a1_in1k": "ResNet18",
    "resnet50.a1_in1k": "ResNet50",
    "convnext_tiny.fb_in22k_ft_in1k": "ConvNeXtTiny",
    "efficientnet_b0.ra_in1k": "EfficientNetB0",
    "mobilenetv3_large_100.ra_in1k": "MobileNetV3Large",
}
SIBLINGS = {
    **{f"resnet{depth}": f"ResNet{depth}" for depth in [34, 101, 152]},
    **{f"{port}efficientnet_b{i}": f"EfficientNetB{i}" for i in range(8) for port in ["", "tf_"]},
    **{f"tf_efficientnetv2_{s.lower()}": f"EfficientNetV2{s}" for s in ["B0", "B1", "B2", "B3", "S", "M", "L"]},
    **{
        form.format(size.lower()): f"MobileNetV3{size}"
        for size in ["Small", "Large"]
        for form in [f"{port}mobilenetv3_{{}}_{width}" for port in ["", "tf_"] for width in ["075", "100"]]
        + ["tf_mobilenetv3_{}_minimal_100"]
    },
    "mobilenetv3_small_050": "MobileNetV3Small",
    **{f"convnext_{size.lower()}": f"ConvNeXt{size}" for size in ["Tiny", "Small", "Base", "Large", "XLarge"]},
}


def prepare(photos: list[str], card: dict[str, object]) -> torch.Tensor:
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=card))
    return torch.stack([transform(Image.open(photo).convert("RGB")) for photo in photos])


def our_scores(base: str, arguments: dict[str, object], photos: list[str], scratch: Path) -> torch.Tensor:
    config, exported = scratch / "base.json", scratch / "base.h5"
    config.write_text(json.dumps({"model": {"layers": [{base: arguments}]}}))
    subprocess.run([ROOT / "bin/staghorn", "export", config, exported], check=True, stdout=subprocess.DEVNULL)
    lines = subprocess.check_output([ROOT / "bin/staghorn", "predict", "--json", exported, *photos]).splitlines()
    return torch.tensor([json.loads(line)["scores"] for line in lines])


def pretrained(name: str, photos: list[str], scratch: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns our probabilities and timm's. It reads the file that Staghorn pins, by its own recipe for that name."""
    ours = our_scores(PRETRAINED[name], {"weights": f"hf:timm/{name}"}, photos, scratch)
    file = next(file for cache in CACHES for file in cache.glob(f"*/*{name}/**/model.safetensors"))
    model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": str(file)}).eval()
    return ours, model(prepare(photos, model.pretrained_cfg)).softmax(1)


def randomized(name: str, photos: list[str], scratch: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """As pretrained, for weights in which every layer counts, and statistics that keep the photos apart."""
    torch.manual_seed(0)
    model = timm.create_model(name, num_classes=10)
    for key, values in model.named_parameters():
        if values.ndim > 1:
            values.normal_(std=values[0].numel() ** -0.5)
        elif key.endswith("bias"):
            values.uniform_(-0.2, 0.4)
        else:
            values.uniform_(0.2, 0.6)
    card = {"input_size": [3, 78, 78], "interpolation": "bicubic", "crop_pct": 0.875}  # even and odd sides follow
    images = prepare(photos, card)
    torch.optim.swa_utils.update_bn([torch.cat([images, images.flip(2), images.flip(3)])], model)
    save_file(model.state_dict(), scratch / "model.safetensors")
    (scratch / "config.json").write_text(json.dumps({"architecture": name, "pretrained_cfg": card}))
    arguments = {"weights": str(scratch / "model.safetensors"), "classes": 10}
    return our_scores(SIBLINGS[name], arguments, photos, scratch), model.eval()(images).softmax(1)


@torch.no_grad()
def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", help="two or more")
    parser.add_argument("--siblings", action="store_true")
    parser.add_argument("--only", default="", help="a regular expression for timm's names")
    options = parser.parse_args()
    bases, compare = (SIBLINGS, randomized) if options.siblings else (PRETRAINED, pretrained)
    agrees = True
    for name in filter(re.compile(options.only).search, bases):
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = compare(name, options.photos, Path(scratch))
        difference, spread = (ours - theirs).abs().max(), (theirs - theirs[0]).abs().max()
        print(f"{name}: a probability is off by {difference:.1e}, and the photos differ by {spread:.1e}", flush=True)
        agrees &= bool(difference <= TOLERANCE and spread > 30 * TOLERANCE)
    return agrees


if __name__ == "__main__":
    sys.exit(not main())
