"""Times `staghorn serve` beside FastAPI and Keras on loopback, interleaved. Run nothing else meanwhile.

The data folder holds cats_dogs and rsmas, each with train and test folders of class folders. The peer runs with one
worker, with one for each core, and with half that, and its best count is the one compared.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from harness import EXAMPLES, HERE, STAGHORN, build
from PIL import Image

CORES = len(os.sched_getaffinity(0))
ONE_STEP = ["fit.epochs=1", "fit.steps_per_epoch=1", "fit.batch_size=1", "fit.callbacks=[]"]
TRAINING = {
    "cats-dogs": [],
    "coral-vgg19": ["model.layers.0.VGG19.weights=none", "preprocess.preprocess_input=vgg19"],
    "food10": ["model.layers.7.Dense.units=3"],
}


def train(photos: list[Path], folder: Path) -> None:
    """Gives each model one step on a few photos, unless it is there already. Weights do not change the timing."""
    for name, overrides in TRAINING.items():
        if (folder / f"{name}.h5").exists():
            continue
        classes = ["ACER", "CNAT", "MCAV"][: 2 if name == "cats-dogs" else 3]
        with tempfile.TemporaryDirectory() as scratch:
            table, run = Path(scratch, "photos.csv"), Path(scratch, "run")
            rows = [f"{photo},{classes[i % len(classes)]}" for i, photo in enumerate(photos[:15])]
            table.write_text("\n".join(["filepath,label", *rows]))
            sets = [f"--set={o}" for o in [f"data={{train: {table}, validation_split: 0.2}}", *ONE_STEP, *overrides]]
            subprocess.run(
                [STAGHORN, "train", EXAMPLES / f"{name}.yaml", "-o", run, *sets], check=True, stdout=sys.stderr
            )
            subprocess.run([STAGHORN, "export", run, folder / f"{name}.h5"], check=True, stdout=sys.stderr)


def tensors(photos: list[Path], folder: Path) -> list[Path]:
    """Writes requests of one 224 px image each, as the tutorials of TensorFlow Serving do."""
    for i, photo in enumerate(photos):
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((224, 224))) / 255
        (folder / f"{i}.json").write_text(
            json.dumps({"signature_name": "serving_default", "instances": [pixels.tolist()]})
        )
    return sorted(folder.glob("*.json"))


def start_staghorn(stack: ExitStack, *arguments: str | Path) -> str:
    command: list[str | Path] = [STAGHORN, "serve", *arguments, "--port=0", "--rest_api_port=-1"]
    server = stack.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    )
    stack.callback(server.terminate)
    assert server.stdout
    return server.stdout.readline().split()[-1]


def start_peer(stack: ExitStack, models: Path, workers: int) -> str:
    """Returns once every worker has loaded the models. Each has its own socket, so the clients are spread out."""
    port, servers = 0, []
    for _ in range(workers):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port), reuse_port=True))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        command = [sys.executable, "-m", "uvicorn", "serving_peer:app", "--no-access-log", f"--fd={listener.fileno()}"]
        environment = os.environ | {
            "MODELS": str(models),
            "THREADS": str(CORES // workers),
            "TF_ENABLE_ONEDNN_OPTS": "1",
        }
        servers.append(
            subprocess.Popen(command, cwd=HERE, env=environment, pass_fds=[listener.fileno()], stderr=subprocess.PIPE)
        )
        stack.enter_context(servers[-1])
        stack.callback(servers[-1].terminate)
    for server in servers:
        assert server.stderr
        if not any(b"Uvicorn running" in line for line in server.stderr):
            raise SystemExit("the peer did not start")
    return f"http://127.0.0.1:{port}"


def scores(url: str, file: Path) -> list[float]:
    with urllib.request.urlopen(url, file.read_bytes(), timeout=60) as reply:
        answer = json.load(reply)["predictions"][0]
    return answer["scores"] if isinstance(answer, dict) else answer


def compare(load: list[str | Path], servers: dict[str, str], path: str, files: list[Path], rounds: int) -> str:
    urls = {name: f"{server}/v1/models/{path}" for name, server in servers.items()}
    for url in urls.values():
        np.testing.assert_allclose(scores(url, files[0]), scores(urls["Staghorn"], files[0]), atol=1e-4)
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in urls}
    for _ in range(rounds):
        for name, url in urls.items():
            runs[name].append(json.loads(subprocess.check_output([*load, f"-url={url}", *files])))
    medians = {
        name: {key: statistics.median(run[key] for run in side) for key in side[0]} for name, side in runs.items()
    }
    best = max((name for name in urls if name != "Staghorn"), key=lambda name: medians[name]["rate"])
    ratios = [ours["rate"] / theirs["rate"] for ours, theirs in zip(runs["Staghorn"], runs[best], strict=True)]
    lines = [
        f"  {name:12}{m['rate']:8.1f}/s  p50 {m['p50']:7.1f} ms  p99 {m['p99']:7.1f} ms" for name, m in medians.items()
    ]
    ratio = medians["Staghorn"]["rate"] / medians[best]["rate"]
    return "\n".join([f"{path}: {ratio:.2f}x ({min(ratios):.2f}-{max(ratios):.2f})", *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["cats-dogs", "coral-vgg19", "json"], help="the jobs to run")
    parser.add_argument("--data", type=Path, default=os.environ.get("STAGHORN_TEST_DATA"))
    parser.add_argument("--models", type=Path, help="a folder that keeps the trained models between runs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--clients", type=int, default=16)
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set STAGHORN_TEST_DATA to the data folder")
    pets = sorted((arguments.data.resolve() / "cats_dogs" / "test").glob("*/*"))[::10]
    corals = sorted((arguments.data.resolve() / "rsmas" / "test").glob("*/*"))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        models = (arguments.models or scratch).resolve()
        train(corals, models)
        jobs = {
            "cats-dogs": ("cats-dogs:predict_image", pets),
            "coral-vgg19": ("coral-vgg19:predict_image", corals),
            "json": ("food10:predict", tensors(pets[:4], scratch)),
        }
        entries = " ".join(f"config {{ name: '{name}' base_path: '{models / name}.h5' }}" for name in TRAINING)
        (scratch / "models.config").write_text(f"model_config_list {{ {entries} }}")
        servers = {"Staghorn": start_staghorn(stack, f"--model_config_file={scratch / 'models.config'}")}
        for workers in sorted({1, max(1, CORES // 2), CORES}):
            servers[f"FastAPI x{workers}"] = start_peer(stack, models, workers)
        load: list[str | Path] = [
            build("serving", scratch),
            f"-clients={arguments.clients}",
            f"-for={arguments.seconds}s",
        ]
        for name in arguments.names:
            print(compare(load, servers, *jobs[name], arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
