// Paths are relative, so that the page works under any prefix. Users' text is only ever set as text.
const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
let models = [];

async function call(path, options = {}) {
  const token = byId("token").value.trim();
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  byId("login").hidden = response.status !== 401;
  const reply = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the server's token." : reply.error);
  return reply;
}

const chosen = () => models.find((model) => model.name === byId("model").value);

function describeChoice() {
  const model = chosen();
  byId("message").textContent = model && !model.photos ? `${model.name} takes no photos: ${model.reason}` : "";
}

async function listModels() {
  try {
    ({ models } = await call("v1/models"));
    const first = models.find((model) => model.photos);
    byId("model").replaceChildren(...models.map((model) => new Option(model.name, model.name, false, model === first)));
    byId("models").hidden = false;
    describeChoice();
  } catch (error) {
    byId("message").textContent = error.message;
  }
}

function show(card, { model, version, predictions: [answer] }) {
  card.querySelector("h2").textContent = answer.labels ? answer.labels.join(", ") || "No label" : answer.label;
  card.querySelector(".note").textContent = `${model}, version ${version}`;
  for (const { label, confidence } of answer.top) {
    const row = copyOf("guess");
    row.classList.toggle("withheld", answer.labels?.includes(label) === false);
    row.querySelector(".label").textContent = label;
    row.querySelector(".share").textContent = `${(100 * confidence).toFixed(1)}%`;
    row.querySelector("meter").value = confidence;
    card.querySelector("ol").append(row);
  }
  if (answer.overlay) {
    card.querySelector(".overlay").src = answer.overlay;
    card.querySelector(".evidence").hidden = false;
    if (answer.labels) card.querySelector(".explained").textContent = answer.label;
  }
}

async function classify(files) {
  if (!chosen()) await listModels();
  const model = chosen();
  if (!model) return;
  for (const file of files) {
    const card = copyOf("result");
    const photo = card.querySelector(".photo");
    photo.onerror = () => (photo.hidden = true);
    photo.src = URL.createObjectURL(file);
    card.querySelector(".name").textContent = file.name;
    byId("results").prepend(card);
    try {
      const verb = model.explains ? "explain_image" : "predict_image";
      show(card, await call(`v1/models/${encodeURIComponent(model.name)}:${verb}`, { method: "POST", body: file }));
    } catch (error) {
      card.classList.add("failed");
      card.querySelector("h2").textContent = "Not classified";
      card.querySelector(".note").textContent = error.message;
    }
  }
}

byId("model").onchange = describeChoice;
byId("login").onsubmit = (event) => {
  event.preventDefault();
  listModels();
};
byId("file").onchange = ({ target }) => {
  classify([...target.files]);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  classify([...event.dataTransfer.files]);
};
document.onpaste = ({ clipboardData: { files } }) => {
  if (files.length > 0) classify([...files]);
};
listModels();
