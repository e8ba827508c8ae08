"""What the benchmarks share: the data sets, the jobs' configs, and processes that take turns."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
STAGHORN = HERE.parent.parent / "bin" / "staghorn"
# tools/setup/run.sh sets both: the Python that has peers.txt, and the folder that keeps the peers' models.
PEERS_PYTHON = Path(os.environ["STAGHORN_PEERS"]) / "bin" / "python"
CACHE = Path(os.environ["STAGHORN_BENCH_CACHE"])

type Side = Callable[[], float]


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

    def seconds(self, request: str = "") -> float:
        print(request, file=self.process.stdin, flush=True)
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
    if not (into / program).exists():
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


def timed(*command: str | Path) -> float:
    """Returns the seconds from the start of a process to its end."""
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def race(sides: Mapping[str, Side], rounds: int) -> dict[str, list[float]]:
    """Returns the seconds of each side in each round. They take turns."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            time.sleep(0.05)  # the threads of the side before stop spinning
            times[name].append(side())
    return times


def against_fastest(times: Mapping[str, Sequence[float]], unit: str = "s", at_peak: float = 0) -> str:
    """Returns the ratio of the fastest peer to the first side, its range over the rounds, and all medians.

    at_peak is the seconds that the job's arithmetic would take at the machine's peak.
    """
    medians = {name: statistics.median(side) for name, side in times.items()}
    ours, *peers = medians
    fastest = min(peers, key=medians.__getitem__)
    ratios = [peer / mine for mine, peer in zip(times[ours], times[fastest], strict=True)]
    parts = [f"{medians[fastest] / medians[ours]:5.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"]
    if at_peak:
        parts.append(f"{at_peak / medians[ours]:4.0%} of peak")
    scale = {"s": 1, "ms": 1000}[unit]
    parts += [f"{name} {medians[name] * scale:.4g} {unit}" for name in [ours, *sorted(peers, key=medians.__getitem__)]]
    return "  ".join(parts)


def comparison(pairs: Sequence[tuple[float, float]]) -> str:
    """Is against_fastest for the seconds of Staghorn and of Keras in each round."""
    return against_fastest(dict(zip(["Staghorn", "Keras"], zip(*pairs, strict=True), strict=True)))
