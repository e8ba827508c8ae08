// Browsers follow a JPEG's EXIF orientation, but not all follow that of a WebP or a PNG.

// Returns a canvas' context with the image upright.
export async function drawUpright(file) {
  const { parts, orientation } = withoutExif(new Uint8Array(await file.arrayBuffer()));
  const bitmap = await createImageBitmap(parts ? new Blob(parts) : file, { colorSpaceConversion: "none" });
  const transposed = orientation >= 5, [width, height] = transposed ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const x = [2, 3, 6, 7].includes(orientation) ? -1 : 1, y = [3, 4, 7, 8].includes(orientation) ? -1 : 1;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.setTransform(...(transposed ? [0, y, x, 0] : [x, 0, 0, y]), x < 0 ? width : 0, y < 0 ? height : 0);
  context.drawImage(bitmap, 0, 0);
  context.resetTransform();
  bitmap.close();
  return context;
}

// Returns the orientation in a WebP's or a PNG's EXIF chunk, and the parts of a file in which no browser finds it.
function withoutExif(bytes) {
  const view = new DataView(bytes.buffer), text = (at) => String.fromCharCode(...bytes.subarray(at, at + 4));
  const isWebP = text(8) === "WEBP";
  if (!isWebP && text(0) !== "\x89PNG") return {};
  for (let at = isWebP ? 12 : 8, next; at + 8 <= bytes.length; at = next) {
    const size = view.getUint32(isWebP ? at + 4 : at, isWebP);
    next = at + 8 + size + (isWebP ? size % 2 : 4);
    if (isWebP ? text(at) !== "EXIF" : text(at + 4) !== "eXIf") continue;
    const exif = bytes.subarray(at + 8, at + 8 + size), orientation = orientationIn(text(at + 8) === "Exif" ? exif.slice(6) : exif.slice());
    exif.fill(0); // a WebP states its own length, so its chunk stays
    return { orientation, parts: isWebP ? [bytes] : [bytes.subarray(0, at), bytes.subarray(next)] };
  }
  return {};
}

// Broken data counts as upright.
function orientationIn(exif) {
  const orientationTag = 0x0112, longType = 4, view = new DataView(exif.buffer), little = exif[0] === "I".charCodeAt(0);
  const short = (at) => view.getUint16(at, little), long = (at) => view.getUint32(at, little);
  if (exif.length < 8 || short(2) !== 42 || long(4) + 2 > exif.length) return 1;
  for (let left = short(long(4)), at = long(4) + 2; left > 0 && at + 12 <= exif.length; left--, at += 12) {
    if (short(at) !== orientationTag) continue;
    const value = short(at + 2) === longType ? long(at + 8) : short(at + 8);
    return value <= 8 ? value : 1;
  }
  return 1;
}
