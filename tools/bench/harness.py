"""What the benchmarks share: the data sets, the jobs' configs, and processes that take turns."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
STAGHORN = HERE.parent.parent / "bin" / "staghorn"


class Worker:
    """A process that does one piece of work for each line that it reads, and answers with a line."""

    def __init__(self, *command: str | Path) -> None:
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lives as long as the worker)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, text=True
        )
        self.greeting = self.read()

    def read(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.fail()
        return line

    def fail(self) -> None:
        self.log.seek(0)
        raise SystemExit(f"{self.process.args!r} failed:\n{self.log.read()}")

    def seconds(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(self.read())

    def finish(self) -> float:
        """Lets the process end, and returns its peak resident memory in GB."""
        assert self.process.stdin
        self.process.stdin.close()
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if status:
            self.fail()
        return usage.ru_maxrss * 1024 / 1e9


def build(program: str, into: Path) -> Path:
    subprocess.check_call(["go", "build", "-o", into / program, f"./{program}"], cwd=HERE)
    return into / program


def folders(data: Path, name: str) -> list[str]:
    """Returns the overrides that train on a set's train folder and validate on its test folder."""
    root = data / name
    return [
        f"data.train={root / 'train'}",
        f"data.validation={root / 'test'}",
        "data.test=''",
        "data.validation_split=0",
        "data.test_split=0",
    ]


def comparison(pairs: Sequence[tuple[float, float]]) -> str:
    """Returns the median seconds of Staghorn and of its peer, their ratio, and its range over the rounds."""
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [peer / mine for mine, peer in pairs]
    return f"Staghorn {ours:7.3f} s  Keras {theirs:7.3f} s  {theirs / ours:5.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"
