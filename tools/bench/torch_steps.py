"""torch_steps.py NAME SIZE BATCH STEPS eager|compiled: PyTorch trains all layers of one of timm's models.

It has channels last, fused Adam, and one batch that is ready. It prints a line once it is warm. Then each line on
standard input starts so many steps, and is answered with the seconds that one took.
"""

import sys
import time

import timm
import torch

name, mode = sys.argv[1], sys.argv[5]
size, batch, steps = map(int, sys.argv[2:5])
torch.manual_seed(1)
torch.set_flush_denormal(True)
sizing = {"img_size": size} if name.startswith("vit") else {}
model = timm.create_model(name, num_classes=10, **sizing).to(memory_format=torch.channels_last).train()
optimizer = torch.optim.Adam(model.parameters(), 1e-5, fused=True)
forward = torch.compile(model) if mode == "compiled" else model
images = torch.randn(batch, 3, size, size).to(memory_format=torch.channels_last)
labels = torch.arange(batch) % 10


def train(steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        torch.nn.functional.cross_entropy(forward(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    return (time.perf_counter() - start) / steps


print(train(2), flush=True)
for _ in sys.stdin:
    print(train(steps), flush=True)
