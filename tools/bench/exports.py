"""Times Staghorn's ONNX and TFLite files beside those of PyTorch's exporter and TensorFlow's converter."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import CACHE, HERE, STAGHORN, Worker, against_fastest, race
from prediction import Base

TURN = 0.1  # the least seconds that a side runs in a round


def exported(base: Base, scratch: Path, ending: str) -> Path:
    file = scratch / f"{base.name}{ending}"
    subprocess.run([STAGHORN, "export", base.saved(scratch), file, "--force"], check=True, stdout=subprocess.DEVNULL)
    return file


def converted(base: Base, scratch: Path) -> Path:
    """Returns the file of TensorFlow's converter, which is made once."""
    file = CACHE / f"{base.name}-{base.size}.tflite"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        convert: list[str | Path] = [sys.executable, HERE / "keras_convert.py", base.name, base.saved(scratch), file]
        subprocess.run(convert, check=True, capture_output=True)
    return file


def compare(base: Base, scratch: Path, rounds: int) -> str:
    """One image at a time. Only Staghorn's files hold the normalizing and the softmax."""
    report = ""
    for ending, peer, theirs in [(".onnx", "PyTorch", base.onnx()), (".tflite", "converter", converted(base, scratch))]:
        files = {"Staghorn": exported(base, scratch, ending), peer: theirs}
        worker = Worker(sys.executable, HERE / "export_classify.py", *files.values())
        times = race({name: partial(worker.seconds, f"{i} {TURN}") for i, name in enumerate(files)}, rounds)
        worker.finish()
        report += f"\n  {ending:8}{against_fastest(times, 'ms')}  {files['Staghorn'].stat().st_size / 1e6:.1f} MB"
    return report
