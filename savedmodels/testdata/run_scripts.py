"""Writes photos, and reports what exported scripts and the signature for files make of them."""

import contextlib
import io
import json
import runpy
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

request = json.load(sys.stdin)
folder, random = Path(request["folder"]), np.random.default_rng(0)


def picture(width, height, channels):
    """Large shapes under fine noise, so that both a wrong turn and a wrong filter show."""
    coarse = Image.fromarray(random.integers(0, 256, (3, 4, 4), np.uint8), "CMYK").resize((width, height))
    levels = np.asarray(coarse) + random.normal(0, 25, (height, width, 4))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8)[..., :channels].squeeze())


def turned(orientation, order):
    exif = Image.Exif()
    exif.endian, exif[0x010F], exif[0x0112] = order, "maker", orientation
    return exif


def write_png(name, samples, depth, color_type, **chunks):
    """Writes the kinds that Pillow does not."""
    bits = np.uint8(samples[..., None] >> np.arange(depth)[::-1] & 1).reshape(len(samples), -1)
    rows = np.pad(np.packbits(bits, axis=1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBB3x", samples.shape[1], len(samples), depth, color_type)
    file = b"\x89PNG\r\n\x1a\n"
    for kind, data in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows.tobytes()), "IEND": b""}.items():
        file += (
            struct.pack(">I", len(data)) + kind.encode() + data + struct.pack(">I", zlib.crc32(kind.encode() + data))
        )
    (folder / name).write_bytes(file)


for orientation in range(1, 9):
    picture(90, 61, 3).save(folder / f"turned{orientation}.jpg", exif=turned(orientation, "<>"[orientation % 2]))
picture(37, 160, 3).save(folder / "turned.png", exif=turned(6, ">"))
picture(80, 40, 3).save(folder / "progressive.jpg", progressive=True)
picture(40, 51, 1).save(folder / "gray.jpg")
picture(9, 7, 3).save(folder / "small.png")
picture(20, 16, 3).save(folder / "exact.png")
picture(50, 45, 4).save(folder / "transparent.png")
invisible = picture(50, 45, 3)
invisible.putalpha(0)
invisible.save(folder / "invisible.png")
picture(50, 45, 2).save(folder / "gray-transparent.png")
picture(50, 45, 4).quantize(16).save(folder / "palette.png")
picture(50, 45, 1).point(lambda level: level & 0xC0).save(folder / "key.png", transparency=0x40)
Image.fromarray(np.asarray(picture(50, 45, 1), np.uint16) * 250).save(folder / "deep.png")
Image.fromarray(np.asarray(picture(50, 45, 1), np.uint16)).save(folder / "dim.png")
ink = Image.new("RGB", (50, 45), "white")
ink.putalpha(picture(50, 45, 1))
ink.save(folder / "white-ink.png")
Image.new("RGBA", (9, 7)).save(folder / "empty.png")
for depth in (1, 2, 4):
    indices, top = np.asarray(picture(24, 14, 1)) >> (8 - depth), 2**depth - 1
    colors = random.bytes(3 << depth)
    write_png(f"gray{depth}.png", indices, depth, 0)
    write_png(f"gray{depth}-key.png", indices, depth, 0, tRNS=bytes(2))
    write_png(f"palette{depth}.png", indices, depth, 3, PLTE=colors)
    write_png(
        f"palette{depth}-faint.png", indices, depth, 3, PLTE=colors, tRNS=bytes([top, 255])
    )  # TensorFlow's alpha for opaque
picture(96, 56, 3).save(folder / "on-edges.png")  # a step that is off by one bit picks other pixels
text_for_a_number = b"Exif\0\0MM\0*" + struct.pack(">IH2HIH2x2HI4s4x", 8, 2, 0x0112, 3, 1, 6, 0x011A, 2, 4, b"abc")
picture(30, 21, 3).save(folder / "odd-exif.jpg", exif=text_for_a_number)
picture(30, 21, 3).save(folder / "broken-exif.png", exif=b"Exif\0\0nonsense")
picture(30, 21, 3).save(folder / "xmp.jpg", xmp=b'<rdf:Description tiff:Orientation="6"/>')
photos = sorted(str(path) for path in folder.iterdir())
(folder / "text.png").write_text("no image")
others = [str(folder / name) for name in ("text.png", "turned.webp", "turned.tif")]
for path in others[1:]:
    picture(30, 21, 3).save(path, exif=turned(7, "<"), lossless=True)


def run(script):
    sys.argv = [script, *photos, *others]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as end:
            assert end.code == 1, "a bad file must fail the script"
    return [json.loads(line) for line in printed.getvalue().splitlines()]


def refusal(script):
    try:
        runpy.run_path(script)
    except SystemExit as end:
        return end.code
    return ""


def send(path):
    loaded = tf.saved_model.load(path)
    if (signature := loaded.signatures.get("serving_bytes")) is None:
        return None
    gif = io.BytesIO()
    picture(8, 8, 3).save(gif, "GIF")
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        signature(image_bytes=tf.constant([gif.getvalue()]))
        raise AssertionError("a GIF must be refused")
    files = [Path(photo).read_bytes() for photo in photos]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:  # as TensorFlow Serving loads it
        ends = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_bytes"]
        scores = session.run(ends.outputs["scores"].name, {ends.inputs["image_bytes"].name: files})
    np.testing.assert_allclose(signature(image_bytes=tf.constant(files))["scores"], scores, atol=1e-5)
    return scores.tolist()


reply = {"lines": [run(path) for path in request["scripts"]], "sent": [send(path) for path in request["saved_models"]]}
reply["refusals"] = [refusal(path) for path in request["stale_scripts"]]
json.dump(reply, sys.stdout)
