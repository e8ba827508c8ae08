"""Writes small sets in the formats in which CIFAR and MNIST are published, and reads them back as Keras does.

Request: a folder. Reply: by file or folder name, each split's labels and pixels.
"""

import gzip
import io
import json
import pickle
import struct
import sys
import tarfile
from pathlib import Path

import numpy as np

root = Path(json.load(sys.stdin))
random = np.random.default_rng(0)
reply = {}


class Python2Pickler(pickle._Pickler):
    """Writes strings and bytes as Python 2's str, like the published files."""

    def save_str(self, value):
        data = value.encode() if isinstance(value, str) else value
        self.write(pickle.BINSTRING + struct.pack("<i", len(data)) + data)

    dispatch = {**pickle._Pickler.dispatch, str: save_str, bytes: save_str}


def pickled(value):
    file = io.BytesIO()
    Python2Pickler(file, protocol=2).dump(value)
    return file.getvalue()


def write_tar(name, members):
    with tarfile.open(root / name, "w:gz") as archive:
        for member, content in {**members, "readme.html": b"<p>"}.items():
            info = tarfile.TarInfo("batches/" + member)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))


def expect(name, splits):
    reply[name] = {
        split: {"labels": list(map(int, y)), "pixels": x.ravel().tolist()} for split, (x, y) in splits.items()
    }


def cifar(name, train_batches, test_batch, label_key, meta, names_key, names_file):
    names, labels = ["ant", "bee", "cat"], [2, 0, 1]
    data = {batch: random.integers(0, 256, (3, 3072), np.uint8) for batch in [*train_batches, test_batch]}
    members = {batch: pickled({"data": x, label_key: labels, "coarse_labels": [0, 0, 0]}) for batch, x in data.items()}
    write_tar(f"{name}-python.tar.gz", {**members, meta: pickled({names_key: names})})

    def read(batches):
        loaded = [pickle.loads(members[batch], encoding="bytes") for batch in batches]
        x = np.concatenate([batch[b"data"] for batch in loaded]).reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return x, sum((batch[label_key.encode()] for batch in loaded), [])

    for version in ("python", "binary"):
        expect(f"{name}-{version}.tar.gz", {"train": read(train_batches), "test": read([test_batch])})
    coarse = b"\0" if label_key == "fine_labels" else b""
    records = {
        batch + ".bin": b"".join(coarse + bytes([label]) + row.tobytes() for label, row in zip(labels, x, strict=True))
        for batch, x in data.items()
    }
    write_tar(f"{name}-binary.tar.gz", {**records, names_file: "\n".join([*names, "", ""]).encode()})


def mnist():
    labels = np.array([1, 2, 0, 1], np.uint8)
    splits = {split: (random.integers(0, 256, (4, 28, 28), np.uint8), labels) for split in ("train", "test")}
    np.savez(root / "mnist.npz", x_train=splits["train"][0], y_train=labels, x_test=splits["test"][0], y_test=labels)
    (root / "idx").mkdir()
    for prefix, (x, y) in zip(("train", "t10k"), splits.values(), strict=True):
        images = struct.pack(">4I", 2051, *x.shape) + x.tobytes()
        (root / f"idx/{prefix}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (root / f"idx/{prefix}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, len(y)) + y.tobytes())
    expect("mnist.npz", splits)
    expect("idx", splits)


cifar(
    "cifar-10",
    ["data_batch_1", "data_batch_2"],
    "test_batch",
    "labels",
    "batches.meta",
    "label_names",
    "batches.meta.txt",
)
cifar("cifar-100", ["train"], "test", "fine_labels", "meta", "fine_label_names", "fine_label_names.txt")
mnist()
json.dump(reply, sys.stdout)
