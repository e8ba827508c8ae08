"""Times what users run, from photos to answers, beside the same job with Pillow and ONNX Runtime or OpenVINO."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import HERE, PEERS_PYTHON, STAGHORN, Worker, against_fastest, build, race, timed
from prediction import TUNED, TURN, Base, modes_for
from serving import start_staghorn

THROUGHPUT = [mode for mode in modes_for(2) if mode.endswith("throughput")]


def folder(base: Base, photos: Path, scratch: Path, rounds: int) -> str:
    """`staghorn predict` on a folder of class folders, from the start of the process to its end."""
    sides = {"Staghorn": partial(timed, STAGHORN, "predict", base.saved(scratch), photos)}
    for mode in THROUGHPUT:
        sides[mode] = partial(timed, PEERS_PYTHON, HERE / "peer_photos.py", mode, base.onnx(), str(base.size), photos)
    return against_fastest(race(sides, rounds))


def classify(base: Base, photos: Path, scratch: Path, rounds: int) -> str:
    """One photo after the other through Classify."""
    ours = Worker(build("classify", scratch), base.saved(scratch))
    peer = Worker(PEERS_PYTHON, HERE / "peer_classify.py", base.onnx(), str(base.size))
    request = f"1 {TURN} {min(photos.glob('*/*'))}"
    sides = {mode: partial(peer.seconds, f"{mode} {request}") for mode in modes_for(1)}
    times = race({"Staghorn": partial(ours.seconds, request)} | sides, rounds)
    ours.finish()
    peer.finish()
    return against_fastest(times, "ms")


def start_peer(stack: ExitStack, base: Base) -> str:
    """Returns the address of peer_serve.py. Requests wait on its socket until it has started."""
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    flags = ["peer_serve:app", "--log-level=warning", f"--fd={listener.fileno()}"]
    environment = os.environ | {"MODEL": str(base.onnx()), "SIZE": str(base.size)}
    server = subprocess.Popen(
        [PEERS_PYTHON, "-m", "uvicorn", *flags], cwd=HERE, env=environment, pass_fds=[listener.fileno()]
    )
    stack.enter_context(server)
    stack.callback(server.terminate)
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def serve(base: Base, photos: Path, scratch: Path, rounds: int) -> str:
    """Posted photos from one client and from 16, in seconds for each answer."""
    files, load = sorted(photos.glob("*/*"))[:64], build("serving", scratch)

    def seconds(url: str, clients: int, duration: float) -> float:
        command: list[str | Path] = [load, f"-url={url}", f"-clients={clients}", f"-for={duration}s", *files]
        return 1 / json.loads(subprocess.check_output(command))["rate"]

    with ExitStack() as stack:
        peer = start_peer(stack, base)
        ours = start_staghorn(stack, base.saved(scratch), "--model_name=base") + "/v1/models/base:predict_image"
        report = ""
        for clients in (1, 16):
            urls = {"Staghorn": ours} | {
                mode: f"{peer}/{mode}" for mode in (THROUGHPUT if clients > 1 else modes_for(1))
            }
            for url in urls.values():
                seconds(url, min(clients, 4), 0)
            times = race({name: partial(seconds, url, clients, 2 * TURN) for name, url in urls.items()}, rounds)
            report += f"\n  clients {clients:<3}{against_fastest(times, 'ms')}"
    return report


def train(data: Path, scratch: Path, rounds: int) -> str:
    """`staghorn train DIR` without its feature cache, beside ONNX Runtime and scikit-learn."""

    def ours() -> float:
        runs = Path(tempfile.mkdtemp(dir=scratch))
        seconds = timed(STAGHORN, "train", data, "-o", runs / "run", "--feature_disk_mb=0")
        shutil.rmtree(runs)
        return seconds

    mode, features = "onnxruntime-throughput", TUNED["DINOv2"].onnx(features=True)
    peer = partial(timed, PEERS_PYTHON, HERE / "peer_train.py", mode, features, data)
    return against_fastest(race({"Staghorn": ours, mode: peer}, rounds))
