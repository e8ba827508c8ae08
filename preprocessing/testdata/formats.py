"""Writes image files of many kinds into the folder that standard input names.

Answers with each file's name and with Pillow's pixels for it: upright, on white, and with 16 bits scaled.
"""

import base64
import itertools
import json
import struct
import sys
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

pillow_heif.register_heif_opener()
folder = Path(json.load(sys.stdin))
QUICK = {"preset": "ultrafast"}


def photo(mode="RGB", size=(101, 75)):
    levels = np.random.default_rng(1).integers(0, 256, (9, 12, 4), np.uint8)
    image = Image.fromarray(levels[..., :3]).resize(size, Image.Resampling.BICUBIC)
    if mode == "I;16":
        return Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 251)
    image = image.convert(mode.removesuffix("A"))
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(levels[..., 3]).resize(size))
    return image


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def write_tiffs():
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "I", "F", "I;16"]:
        for compression in ["raw", "tiff_lzw"]:
            photo(mode).save(folder / f"{mode}-{compression}.tif", compression=compression, strip_size=2000)
    for compression in ["packbits", "tiff_adobe_deflate", "lzma", "zstd", "jpeg"]:
        photo().save(folder / f"{compression}.tif", compression=compression)
    for mode in ["L", "YCbCr", "CMYK"]:
        photo(mode).save(folder / f"{mode}-jpeg.tif", compression="jpeg")
    for compression in ["group3", "group4"]:
        photo("1").save(folder / f"{compression}.tif", compression=compression)
    photo().save(folder / "big.tif", big_tiff=True)
    counts = np.asarray(photo("L"), np.uint16)
    counts[:9, :9] = 60000
    for name, big in [("no-data.tif", False), ("big-no-data.tif", True)]:
        Image.fromarray(counts).save(folder / name, big_tiff=big, tiffinfo={42113: "60000"})
    cv2.imwrite(folder / "rgb16.tif", np.asarray(photo(), np.uint16) * 251)
    cv2.imwrite(folder / "opencv-rgba.tif", np.asarray(photo("RGBA")))
    write_tiled(folder / "tiled-planes.tif", np.asarray(photo()), 32)


def write_tiled(path, pixels, side):
    """Writes big-endian tiles, with a plane for each colour, which Pillow reads but does not write."""
    height, width, planes = pixels.shape
    padded = np.pad(pixels, ((0, -height % side), (0, -width % side), (0, 0)))
    corners = itertools.product(range(planes), range(0, height, side), range(0, width, side))
    tiles = [padded[y : y + side, x : x + side, plane].tobytes() for plane, y, x in corners]
    count, table = len(tiles), 8 + len(tiles) * side * side
    tags = [(256, 1, width), (257, 1, height), (258, 1, 8), (259, 1, 1), (262, 1, 2), (277, 1, planes), (284, 1, 2)]
    tags += [(322, 1, side), (323, 1, side), (324, count, table), (325, count, table + 4 * count)]
    path.write_bytes(
        struct.pack(">2sHI", b"MM", 42, table + 8 * count)
        + b"".join(tiles)
        + struct.pack(f">{2 * count}I", *range(8, table, side * side), *[side * side] * count)
        + struct.pack(">H", len(tags))
        + b"".join(struct.pack(">HHII", tag, 4, values, value) for tag, values, value in tags)
        + bytes(4)
    )


def write_netpbm():
    for mode, ending in [("1", "pbm"), ("L", "pgm"), ("I;16", "pgm"), ("RGB", "ppm")]:
        photo(mode).save(folder / f"{mode}.{ending}")
    (folder / "plain.pbm").write_text("P1 # bits\n3 2\n010\n1 1 0")
    (folder / "plain.pgm").write_text("P2\n# a comment\n3 1\n15\n0 7\n15\n")
    (folder / "plain.ppm").write_text("P3 1 2 1000 0 500 1000 999 3 250")
    (folder / "12-bit.pgm").write_bytes(b"P5 2 1 4095\n\x0f\xff\x04\x00")
    (folder / "6-bit.ppm").write_bytes(b"P6 1 1 63 \x20\x0a\x3f")


def write_heifs():
    for orientation in range(1, 9):
        for size in [(96, 64), (37, 21)]:
            image, name = photo(size=size), f"turn-{orientation}-{size[0]}"
            image.save(folder / f"{name}.avif", exif=exif(orientation), speed=10)
            file = pillow_heif.from_bytes("RGB", size, image.tobytes())
            file.save(folder / f"{name}.heic", exif=exif(orientation), enc_params=QUICK)
    for chroma, mode, full in itertools.product(["4:2:0", "4:2:2", "4:4:4"], ["RGB", "RGBA"], [0, 1]):
        digits = chroma.replace(":", "")
        path = folder / f"{mode}-{digits}-{full}"
        photo(mode).save(f"{path}.avif", subsampling=chroma, range=["limited", "full"][full], speed=10)
        colors = {"save_nclx_profile": True, "full_range_flag": full, "matrix_coefficients": [1, 6][full]}
        photo(mode).save(f"{path}.heic", chroma=digits, enc_params=QUICK, **colors)
    for full, matrix in itertools.product([0, 1], [1, 9]):  # Pillow writes BT.601 alone
        file = bytearray((folder / f"RGB-420-{full}.avif").read_bytes())
        file[file.index(b"nclx") + 9] = matrix
        (folder / f"matrix-{matrix}-{full}.avif").write_bytes(file)
    photo("L").save(folder / "gray.avif", subsampling="4:0:0", speed=10)
    photo("L").save(folder / "gray.heic", enc_params=QUICK)
    photo(size=(200, 150)).save(folder / "grid.heic", tile_size=64, enc_params=QUICK)
    Image.new("L", (2100, 2100)).save(folder / "large.avif", speed=10)
    photo(size=(256, 128)).save(folder / "large.heic", enc_params=QUICK)
    deep = np.asarray(photo(), np.uint16) * 257
    pillow_heif.from_bytes("RGB;16", (101, 75), deep.tobytes()).save(folder / "10-bit.heic", enc_params=QUICK)


def write_jpegs():
    for mode, progressive, restarts in itertools.product(["L", "RGB", "CMYK"], [False, True], [0, 3]):
        path = folder / f"{mode}-{progressive}-{restarts}.jpg"
        photo(mode).save(path, progressive=progressive, restart_marker_blocks=restarts, quality=95)


def pixels_of(path):
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode == "I;16" or (image.mode == "I" and path.suffix == ".pgm"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return {"Height": image.height, "Width": image.width, "Data": base64.b64encode(image.tobytes()).decode()}


for write in [write_tiffs, write_netpbm, write_heifs, write_jpegs]:
    write()
json.dump({path.name: pixels_of(path) for path in folder.iterdir()}, sys.stdout)
