"""Writes tiny random DINOv2 classifiers in each layout, and computes their logits with NumPy.

OpenCV's cubic resizing equals PyTorch's, and Pillow's equals PyTorch's with antialiasing.
tools/checks/dinov2_agreement.py compares with the libraries themselves.
"""

import json
import math
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

WIDTH, DEPTH, HEADS, CLASSES, SIDE, PATCH = 12, 2, 3, 5, 4, 14
ROWS, COLUMNS = 3, 6  # the position embeddings shrink along one axis and grow along the other
random = np.random.default_rng(1)


class Model:
    """Draws each tensor when the computation first needs it."""

    def __init__(self, timm, registers):
        self.timm, self.registers, self.tensors = timm, registers, {}

    def name(self, in_timm, in_transformers):
        prefix = "dinov2_with_registers." if self.registers else "dinov2."
        return in_timm if self.timm else prefix + in_transformers

    def draw(self, name, *shape, spread=0.5):
        self.tensors[name] = random.normal(0, spread, shape).astype("float32")
        return self.tensors[name]

    def linear(self, name, x, units):
        return x @ self.draw(name + ".weight", units, x.shape[-1]).T + self.draw(name + ".bias", units)

    def norm(self, name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * self.draw(name + ".weight", WIDTH) + self.draw(name + ".bias", WIDTH)

    def resize(self, plane):
        if self.timm or self.registers:
            return np.array(Image.fromarray(plane).resize((COLUMNS, ROWS), Image.Resampling.BICUBIC))
        return cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)

    def embed(self, image):
        name = self.name("patch_embed.proj", "embeddings.patch_embeddings.projection")
        kernel = self.draw(name + ".weight", WIDTH, 3, PATCH, PATCH, spread=0.02)
        patches = np.einsum("ryqxc,ocyx->rqo", image.reshape(ROWS, PATCH, COLUMNS, PATCH, 3), kernel)
        patches += self.draw(name + ".bias", WIDTH)
        of_class = 0 if self.timm and self.registers else 1
        [positions] = self.draw(self.name("pos_embed", "embeddings.position_embeddings"), 1, of_class + SIDE**2, WIDTH)
        patches += np.dstack([self.resize(plane.reshape(SIDE, SIDE).copy()) for plane in positions[of_class:].T])
        [first] = self.draw(self.name("cls_token", "embeddings.cls_token"), 1, 1, WIDTH)
        tokens = [first + positions[:of_class].sum(0)]
        if self.registers:
            tokens += [*self.draw(self.name("reg_token", "embeddings.register_tokens"), 1, self.registers, WIDTH)]
        return np.vstack([*tokens, patches.reshape(-1, WIDTH)])

    def attend(self, block, x):
        if self.timm:
            parts = np.split(self.linear(block + "attn.qkv", x, 3 * WIDTH), 3, axis=1)
        else:
            parts = [self.linear(f"{block}attention.attention.{part}", x, WIDTH) for part in ("query", "key", "value")]
        query, key, value = (part.reshape(len(x), HEADS, -1) for part in parts)
        scores = np.exp(np.einsum("qhc,khc->hqk", query, key) / math.sqrt(WIDTH / HEADS))
        mixed = np.einsum("hqk,khc->qhc", scores / scores.sum(-1, keepdims=True), value).reshape(x.shape)
        return self.linear(block + ("attn.proj" if self.timm else "attention.output.dense"), mixed, WIDTH)

    def logits(self, image):
        x, scale = self.embed(image), "ls{}.gamma" if self.timm else "layer_scale{}.lambda1"
        for depth in range(DEPTH):
            block = self.name(f"blocks.{depth}.", f"encoder.layer.{depth}.")
            x += self.attend(block, self.norm(block + "norm1", x)) * self.draw(block + scale.format(1), WIDTH)
            hidden = self.linear(block + "mlp.fc1", self.norm(block + "norm2", x), 4 * WIDTH)
            hidden *= (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
            x += self.linear(block + "mlp.fc2", hidden, WIDTH) * self.draw(block + scale.format(2), WIDTH)
        x = self.norm(self.name("norm", "layernorm"), x)
        if self.timm:
            return self.linear("head", x[0], CLASSES)
        return self.linear("classifier", np.hstack([x[0], x[1 + self.registers :].mean(0)]), CLASSES)

    def config(self):
        if self.timm:
            return {
                "architecture": f"vit_small_patch14{'_reg4' * bool(self.registers)}_dinov2",
                "num_classes": CLASSES,
                "model_args": {"embed_dim": WIDTH, "depth": DEPTH, "num_heads": HEADS},
            }
        return {
            "model_type": "dinov2_with_registers" if self.registers else "dinov2",
            "architectures": ["Dinov2ForImageClassification"],
            "hidden_size": WIDTH,
            "num_hidden_layers": DEPTH,
            "num_attention_heads": HEADS,
            "num_register_tokens": self.registers,
            "patch_size": PATCH,
        }

    def save(self, folder):
        table, data = {}, b""
        for name, tensor in self.tensors.items():
            offsets = [len(data), len(data) + tensor.nbytes]
            table[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
            data += tensor.tobytes()
        header = json.dumps(table).encode()
        folder.mkdir()
        (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
        (folder / "config.json").write_text(json.dumps(self.config()))


root, image, logits = Path(json.load(sys.stdin)), random.normal(size=(ROWS * PATCH, COLUMNS * PATCH, 3)), {}
for name, model in {
    "transformers": Model(timm=False, registers=0),
    "transformers_registers": Model(timm=False, registers=2),
    "timm": Model(timm=True, registers=0),
    "timm_registers": Model(timm=True, registers=4),
}.items():
    logits[name] = model.logits(image).tolist()
    model.save(root / name)
json.dump({"image": image.ravel().tolist(), "logits": logits}, sys.stdout)
