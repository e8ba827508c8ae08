const $ = (id) => document.getElementById(id);

function show(file, { labels, ranked }) {
  URL.revokeObjectURL($("photo").src);
  $("photo").src = URL.createObjectURL(file);
  $("label").textContent = labels.join(", ") || "None of the classes";
  $("classes").replaceChildren(...ranked.slice(0, 5).map(({ label, probability }) => {
    const row = $("class").content.cloneNode(true);
    row.querySelector("span").textContent = label;
    row.querySelector("output").textContent = `${(100 * probability).toFixed(1)}%`;
    row.querySelector("meter").value = probability;
    return row;
  }));
}

// Shows what is being done, and then nothing or the error.
async function attempt(doing, work) {
  $("message").textContent = doing;
  try {
    await work();
    $("message").textContent = "";
  } catch (error) {
    $("message").textContent = error.message ?? error;
  }
}

await attempt("Loading the model…", async () => {
  const { load } = await import("./classifier.js");
  const classify = await load("model.onnx");
  $("file").disabled = false;
  $("file").onchange = async ({ target: { files: [file] } }) => {
    if (!file) return;
    $("file").disabled = $("result").hidden = true;
    await attempt("Classifying…", async () => {
      show(file, await classify(file));
      $("result").hidden = false;
    });
    $("file").disabled = false;
  };
});
