import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";
import { checkRecipe, prepare } from "./recipe.js";

// Loads a model that `staghorn export` wrote, and returns the function that classifies an image file with it.
export async function load(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be loaded: ${response.status} ${response.statusText}`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const session = await ort.InferenceSession.create(bytes);
  const { preprocess, classes, thresholds } = readNotes(bytes);
  checkRecipe(preprocess);

  return async (file) => {
    const { levels, shape } = await prepare(file, preprocess);
    const { data } = (await session.run({ images: new ort.Tensor(levels, [1, ...shape]) })).probabilities;
    const ranked = [...(data.length === 1 && !thresholds ? [1 - data[0], data[0]] : data)]
      .map((probability, index) => ({ label: classes?.[index] ?? `${index}`, probability, index }))
      .sort((a, b) => b.probability - a.probability);
    const given = thresholds ? ranked.filter(({ probability, index }) => probability >= thresholds[index]) : [ranked[0]];
    return { labels: given.map(({ label }) => label), ranked };
  };
}

// onnxruntime-web does not show a model's metadata, so it is read from the protocol buffer.
function readNotes(model) {
  const metadataField = 14, text = new TextDecoder();
  for (const [field, entry] of messagesIn(model)) {
    if (field !== metadataField) continue;
    const [key, value] = messagesIn(entry).map(([, bytes]) => text.decode(bytes));
    if (key === "staghorn") return JSON.parse(value);
  }
  throw new Error("This model holds no recipe. Write it with `staghorn export`.");
}

// Yields the number and the bytes of each field that has a length, and skips the whole numbers between them.
function* messagesIn(bytes) {
  let at = 0;
  const varint = () => (bytes[at] & 127) + (bytes[at++] > 127 ? 128 * varint() : 0);
  while (at < bytes.length) {
    const tag = varint(), length = varint();
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += length))];
  }
}
