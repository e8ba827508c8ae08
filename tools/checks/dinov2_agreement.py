"""Compares Staghorn's DINOv2 with that of Transformers and of timm on photos, from the file to every token.

It needs a Python with both, which `make test` does not install:  python tools/checks/dinov2_agreement.py PHOTO...
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import timm
import torch
import transformers
from PIL import Image

STAGHORN = Path(__file__).resolve().parents[2] / "bin/staghorn"
TOLERANCE = 1e-4
SIZES = [(224, 224), (126, 182)]

type Size = tuple[int, int]
type Compute = Callable[[torch.Tensor], torch.Tensor]
# A name, the layers of a config, and the library's result for a batch.
type Case = tuple[str, list[object], Compute]


def published(size: Size) -> Iterator[Case]:
    def tokens(repository: str) -> list[object]:
        return [{"DINOv2": {"weights": f"hf:{repository}"}}, "Flatten"]

    for name in ["facebook/dinov2-small", "facebook/dinov2-with-registers-small"]:
        yield name, tokens(name), result_of(transformers.AutoModel.from_pretrained(name), "last_hidden_state")
    name = "timm/vit_small_patch14_dinov2.lvd142m"
    model = timm.create_model(f"hf_hub:{name}", pretrained=True, img_size=size)
    yield name, tokens(name), model.eval().forward_features


def classifiers(scratch: Path) -> Iterator[Case]:
    """Gives small random models with a top, as each library saves them. Their position embeddings must be enlarged."""

    def randomized[T: torch.nn.Module](model: T) -> T:
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight) * (0.3 if weight.squeeze().dim() == 1 else 0.05))
        return model.eval()

    def saved(name: str) -> list[object]:
        return [{"DINOv2": {"weights": str(scratch / name / "model.safetensors"), "classes": 5}}]

    for name in ["dinov2", "dinov2_with_registers"]:
        sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "patch_size": 14}
        settings = transformers.AutoConfig.for_model(name, image_size=70, num_labels=5, **sizes)
        model = randomized(transformers.AutoModelForImageClassification.from_config(settings))
        model.save_pretrained(scratch / name)
        yield name, saved(name), probabilities_of(result_of(model, "logits"))
    for name in ["vit_small_patch14_dinov2", "vit_small_patch14_reg4_dinov2"]:
        arguments = {"embed_dim": 24, "depth": 2, "num_heads": 3, "img_size": 70, "dynamic_img_size": True}
        model = randomized(timm.create_model(name, num_classes=5, **arguments))
        timm.models.save_for_hf(model, scratch / name, model_args=arguments, safe_serialization=True)
        yield name, saved(name), probabilities_of(model)


def result_of(model: torch.nn.Module, field: str) -> Compute:
    return lambda images: model(images)[field]


def probabilities_of(logits: Compute) -> Compute:
    return lambda images: logits(images).softmax(1)


def difference(case: Case, size: Size, photos: list[str], scratch: Path) -> float:
    """Returns the largest difference as a share of the largest value."""
    _, layers, compute = case
    config, exported = scratch / "base.json", scratch / "base.h5"
    preprocess = {"target_size": size, "resize_mode": "stretch"}
    config.write_text(json.dumps({"preprocess": preprocess, "model": {"layers": layers}}))
    subprocess.run([STAGHORN, "export", "--force", config, exported], check=True, stdout=subprocess.DEVNULL)
    lines = subprocess.check_output([STAGHORN, "predict", "--json", exported, *photos]).splitlines()
    ours = torch.tensor([json.loads(line)["scores"] for line in lines])
    transform = timm.data.create_transform((3, *size), interpolation="bicubic", crop_pct=1, crop_mode="squash")
    theirs = compute(torch.stack([transform(Image.open(photo).convert("RGB")) for photo in photos])).flatten(1)
    return float((ours - theirs).abs().max() / theirs.abs().max())


def main(photos: list[str]) -> bool:
    torch.manual_seed(1)
    differences = []
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        for size in SIZES:
            for case in [*published(size), *classifiers(Path(scratch))]:
                differences.append(difference(case, size, photos, Path(scratch)))
                print(f"{case[0]} at {size[0]}x{size[1]}: {differences[-1]:.1e}", flush=True)
    return all(found <= TOLERANCE for found in differences)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
