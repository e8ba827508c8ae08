"""Takes the C libraries, their headers and their licences out of TensorFlow's and NVIDIA's wheels."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

# A name in a wheel, and where it goes. libtensorflow looks for CUDA in a folder nvidia/ beside its own.
WANTED = {
    r"tensorflow/(libtensorflow_.*)": r"lib/\1",
    r"tensorflow/(THIRD_PARTY_NOTICES.*|include/LICENSE)": r"\1",
    r"tensorflow/(include/(tensorflow/c/|tensorflow/core/platform/ctstring|tsl/platform/ctstring|xla/tsl/c/).*)": r"\1",
    r"(nvidia/\w+/(lib|bin|nvvm)/.*)(?<!\.py)(?<!\.a)": r"\1",
    r"(nvidia_.*)\.dist-info/.*License\.txt": r"nvidia/licenses/\1.txt",
}


def unpack(wheel: Path, destination: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            for name, place in WANTED.items():
                if (match := re.fullmatch(name, member.filename)) and not member.is_dir():
                    target = destination / match.expand(place)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, target.open("wb") as sink:
                        shutil.copyfileobj(source, sink)
                    if target.parent.name in ("lib", "bin"):
                        target.chmod(0o755)


if __name__ == "__main__":
    for path in sys.argv[2:]:
        unpack(Path(path), Path(sys.argv[1]))
