"""peer_export.py NAME SIZE FILE: exports one of timm's models to ONNX, with random weights and ten classes."""

import sys
from pathlib import Path

import timm
import torch

name, size, file = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
torch.manual_seed(1)
model = timm.create_model(name, num_classes=10, **({"img_size": size} if name.startswith("vit") else {})).eval()
with torch.no_grad():
    for weight in model.parameters():  # timm starts many as zeros or ones, which the exporter would merge
        weight += 0.01 * torch.randn_like(weight)
program = torch.onnx.export(
    model, (torch.zeros(2, 3, size, size),), input_names=["images"], dynamic_shapes=[{0: "batch"}], verbose=False
)
partial = file.with_suffix(".partial")
program.save(partial, external_data=False)
partial.rename(file)
