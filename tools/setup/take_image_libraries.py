"""Takes libtiff and libheif out of a conda environment, with their headers and the libraries that they load.

Each library's licence comes along, and one under the GPL is refused.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Any Linux has this one in a version that serves. libstdc++ comes along, as libheif needs a newer one than Debian 12's.
RUNTIME = "libgcc_s.so.1"


def with_needed(folder: Path, name: str) -> set[str]:
    """Returns a library's name, and those of the folder's libraries that it loads."""
    headers = subprocess.run(["objdump", "-p", folder / name], check=True, capture_output=True, text=True).stdout
    needed = [other for other in re.findall(r"NEEDED\s+(\S+)", headers) if (folder / other).exists()]
    return {name}.union(*(with_needed(folder, other) for other in needed if other != RUNTIME))


def take(environment: Path, destination: Path) -> None:
    packages = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    folder = environment / "lib"
    (destination / "lib").mkdir(parents=True)
    for name in sorted(with_needed(folder, "libtiff.so.6") | with_needed(folder, "libheif.so.1")):
        package = next(package for package in packages if f"lib/{name}" in package["files"])
        # Where a licence offers a choice, one without the GPL is enough. GCC's exception frees its runtime.
        if all(re.search(r"\bA?GPL(?!.* WITH GCC-exception)", choice) for choice in package["license"].split(" OR ")):
            sys.exit(f"setup: no library under the GPL may be bundled, but {name} is under {package['license']}")
        shutil.copy(folder / name, destination / "lib")
        notices = destination / "licenses" / package["name"]
        (licences,) = Path(package["extracted_package_dir"]).glob("*/licenses")  # in info or in share
        shutil.copytree(licences, notices, dirs_exist_ok=True)
        (notices / "BUILD").write_text("{name} {version}, conda-forge's build {build}: {license}\n".format(**package))
    shutil.copytree(environment / "include/libheif", destination / "include/libheif")
    for header in environment.glob("include/tiff*.h"):
        shutil.copy(header, destination / "include")


if __name__ == "__main__":
    take(Path(sys.argv[1]), Path(sys.argv[2]))
