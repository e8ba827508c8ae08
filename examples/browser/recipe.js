// Prepares a photo as Staghorn does. Each browser's canvas scales in a way of its own, so it only decodes here.

import { drawUpright } from "./orientation.js";

const triangle = (x) => Math.max(0, 1 - x);
const cubic = (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0);

// Each gives the [index, weight] of the source pixels around a position, when one step covers so many of them.
const interpolations = {
  nearest: (position) => [[Math.floor(position), 1]],
  bilinear: (position, step) => around(position, 1, Math.max(1, step), triangle),
  bicubic: (position, step) => around(position, 2, Math.max(1, step), cubic),
  tf_bilinear: (position) => around(position, 1, 1, triangle),
};

function around(position, support, widening, kernel) {
  const taps = [];
  for (let i = Math.floor(position - support * widening); i < position + support * widening; i++) {
    taps.push([i, kernel(Math.abs(i + 0.5 - position) / widening)]);
  }
  return taps;
}

export function checkRecipe({ filters, value_range, interpolation }) {
  const lacking = filters?.length ? "filters" : value_range ? "value_range" : !interpolations[interpolation] && interpolation;
  if (lacking) throw new Error(`This page cannot follow a recipe with ${lacking}. Use \`staghorn serve\` for this model.`);
}

// Returns the model's input: levels from 0 to 255, and their height, width and channels.
export async function prepare(file, recipe) {
  const image = await decode(file, recipe);
  const [height, width] = recipe.target_size;
  const [scaledHeight, scaledWidth] = scaledSize(image, recipe);
  const resized = resizeRows(resizeRows(image, scaledWidth, width, recipe), scaledHeight, height, recipe);
  return { levels: Float32Array.from(resized.levels), shape: [height, width, image.channels] };
}

async function decode(file, { color_mode, background = "white" }) {
  const canvas = await drawUpright(file), { width, height } = canvas.canvas;
  const read = () => canvas.getImageData(0, 0, width, height).data;
  if (!read().some(Boolean)) throw new Error("The image is wholly transparent.");
  Object.assign(canvas, { globalCompositeOperation: "destination-over", fillStyle: background }).fillRect(0, 0, width, height);
  const rgba = read(), channels = color_mode === "grayscale" ? 1 : 3;
  const levels = new Uint8ClampedArray(width * height * channels);
  for (let from = 0, to = 0; from < rgba.length; from += 4) {
    if (channels === 1) levels[to++] = 0.299 * rgba[from] + 0.587 * rgba[from + 1] + 0.114 * rgba[from + 2];
    else for (let c = 0; c < 3; c++) levels[to++] = rgba[from + c];
  }
  return { levels, height, width, channels };
}

// Returns the size to which the whole image is scaled, before its middle is cut out or bars are added.
function scaledSize({ height, width }, { target_size, resize_mode = "stretch", crop_fraction = 1 }) {
  if (resize_mode === "stretch") return target_size;
  const [h, w] = target_size.map((side) => Math.floor(side / crop_fraction));
  const pick = resize_mode === "crop" ? Math.max : Math.min;
  return [pick(h, Math.floor((w * height) / width)) || 1, pick(w, Math.floor((h * width) / height)) || 1];
}

// Scales each row, keeps so many pixels of its middle, and makes it a column. Two calls resize an image.
function resizeRows({ levels, height, width, channels }, scaled, kept, { interpolation }) {
  const spare = scaled - kept, step = width / scaled;
  const first = spare < 0 ? Math.ceil(spare / 2) : (spare >> 1) + (spare % 4 === 3); // a half rounds to even
  const resized = new Uint8ClampedArray(kept * height * channels);
  for (let i = 0, position = step / 2; i < scaled; i++, position += step) {
    if (i < first || i >= first + kept) continue;
    const taps = interpolations[interpolation](position, step).filter(([x]) => x >= 0 && x < width);
    const total = taps.reduce((sum, [, weight]) => sum + weight, 0);
    for (let y = 0; y < height; y++) {
      for (let c = 0; c < channels; c++) {
        let sum = 0;
        for (const tap of taps) sum += tap[1] * levels[(y * width + tap[0]) * channels + c];
        resized[((i - first) * height + y) * channels + c] = Math.round(sum / total);
      }
    }
  }
  return { levels: resized, height: kept, width: height, channels };
}
