"""Takes the C libraries, their headers and their licences out of TensorFlow's wheel."""

import shutil
import sys
import zipfile
from pathlib import Path

# The start of a name in the wheel's tensorflow/ folder, and the folder that it goes into.
WANTED = {
    "libtensorflow_": "lib",
    "THIRD_PARTY_NOTICES": "",
    "include/LICENSE": "",
    "include/tensorflow/c/": "",
    "include/tensorflow/core/platform/ctstring": "",
    "include/tsl/platform/ctstring": "",
    "include/xla/tsl/c/": "",
}


def unpack(wheel: Path, destination: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            name = member.filename.removeprefix("tensorflow/")
            for start, folder in WANTED.items():
                if name.startswith(start) and not member.is_dir():
                    target = destination / folder / name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, target.open("wb") as sink:
                        shutil.copyfileobj(source, sink)
                    if folder == "lib":
                        target.chmod(0o755)


if __name__ == "__main__":
    unpack(Path(sys.argv[1]), Path(sys.argv[2]))
