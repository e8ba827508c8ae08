"""peer_export.py NAME SIZE CLASSES FILE: exports one of timm's models to ONNX.

Its weights are random. With 0 classes it gives features, and has the pretrained weights.
"""

import sys
from pathlib import Path

import timm
import torch

name, size, classes, file = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
torch.manual_seed(1)
sizing = {"img_size": size} if name.startswith("vit") else {}
model = timm.create_model(name, pretrained=not classes, num_classes=classes, **sizing).eval()
if classes:
    for weight in model.parameters():  # timm starts many as zeros or ones, which the exporter would merge
        weight.data += 0.01 * torch.randn_like(weight)
program = torch.onnx.export(
    model, (torch.zeros(2, 3, size, size),), input_names=["images"], dynamic_shapes=[{0: "batch"}], verbose=False
)
partial = file.with_suffix(".partial")
program.save(partial, external_data=False)
partial.rename(file)
