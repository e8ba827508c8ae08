"""Compares Staghorn with timm on photos, from the file to the class probabilities.

It needs a Python with timm, which `make test` does not install:  python tools/checks/timm_agreement.py PHOTO...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 1e-4


def difference(name: str, repository: str, photos: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        config, exported = Path(scratch, "base.json"), Path(scratch, "base.h5")
        config.write_text(json.dumps({"model": {"layers": [{name: {"weights": f"hf:{repository}"}}]}}))
        subprocess.run([ROOT / "bin/staghorn", "export", config, exported], check=True, stdout=subprocess.DEVNULL)
        lines = subprocess.check_output([ROOT / "bin/staghorn", "predict", "--json", exported, *photos]).splitlines()
    ours = torch.tensor([json.loads(line)["scores"] for line in lines])
    model = timm.create_model(f"hf_hub:{repository}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        theirs = model(torch.stack([transform(Image.open(photo).convert("RGB")) for photo in photos])).softmax(1)
    return float((ours - theirs).abs().max())


if __name__ == "__main__":
    differences = {
        name: difference(name, f"timm/{name.lower()}.a1_in1k", sys.argv[1:]) for name in ("ResNet18", "ResNet50")
    }
    print("largest difference in a probability:", differences)
    sys.exit(max(differences.values()) > TOLERANCE)
