#!/usr/bin/env bash
# Installs what is missing of one part: libraries, oracles, linter or browser.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/paths.sh"

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

fail() {
  echo "setup: $*" >&2
  exit 1
}

# TensorFlow's makers ship the C library inside their Python wheel.
install_tensorflow() {
  [ -d "$tensorflow_dir" ] && return
  echo "setup: installing libtensorflow $tensorflow_version into $tensorflow_dir" >&2
  work=$(mktemp -d "$cache/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  echo "tensorflow-cpu==$tensorflow_version --hash=sha256:$tensorflow_sha256" >"$work/pin.txt"
  python3 -m pip download --quiet --no-deps --only-binary=:all: --python-version 3.11 \
    --platform manylinux_2_27_x86_64 --dest "$work" --requirement "$work/pin.txt"
  mkdir -p "$work/out/lib" "$work/out/link"
  python3 "$here/unpack_wheel.py" "$work"/*.whl "$work/out"

  local unresolved
  unresolved=$(ldd -r "$work/out/lib/libtensorflow_cc.so.2" 2>&1 | grep -E 'not found|undefined symbol' || true)
  [ -z "$unresolved" ] || fail "libtensorflow does not load on this system: $unresolved"

  # Linking against the 800 MB library takes seconds for every package, so the linker
  # gets a stand-in with the same soname and C symbols. Programs load the real one.
  nm --dynamic --defined-only "$work"/out/lib/*.so.2 |
    awk '$3 ~ /^TFE?_/ { sub(/@.*/, "", $3); print "void " $3 "(void) {}" }' | sort -u |
    "${CC:-gcc}" -shared -fPIC -x c - -Wl,-soname,libtensorflow_cc.so.2 -o "$work/out/link/libtensorflow.so"
  mv "$work/out" "$tensorflow_dir"
}

install_hdf5() {
  "$here/run.sh" pkg-config --exists hdf5 2>/dev/null && return
  echo "setup: installing libhdf5" >&2
  if [ "$(id -u)" != 0 ] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$hdf5_dir" --channel conda-forge hdf5=1.14 pkg-config
    # That build comes without a description for pkg-config.
    mkdir -p "$hdf5_dir/lib/pkgconfig"
    printf 'Name: hdf5\nDescription: HDF5\nVersion: 1.14\nCflags: -I"%s/include"\nLibs: -L"%s/lib" -lhdf5\n' \
      "$hdf5_dir" "$hdf5_dir" >"$hdf5_dir/lib/pkgconfig/hdf5.pc"
  elif command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install --yes -qq libhdf5-dev pkg-config
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install --assumeyes hdf5-devel pkgconf
  fi
  "$here/run.sh" pkg-config --exists hdf5 ||
    fail "install libhdf5's development package and pkg-config, so that 'pkg-config hdf5' succeeds"
}

# The list is complete, so pip resolves nothing: tf_keras would pull in a second TensorFlow.
install_oracles() {
  cmp -s "$here/requirements.txt" "$python_dir/installed.txt" && return
  echo "setup: installing Keras and the other reference libraries into $python_dir" >&2
  python3 -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' ||
    fail "the tests need Python 3.11 to 3.13, found $(python3 --version)"
  python3 -m venv "$python_dir"
  "$python_dir/bin/pip" install --quiet --no-deps --requirement "$here/requirements.txt"
  cp "$here/requirements.txt" "$python_dir/installed.txt"
}

install_linter() {
  [ -x "$linter_dir/golangci-lint" ] && return
  echo "setup: installing golangci-lint $linter_version into $linter_dir" >&2
  GOBIN=$linter_dir go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
}

has_browser() { command -v chromium chromium-browser google-chrome >/dev/null; }

install_browser() {
  has_browser && return
  echo "setup: installing Chromium" >&2
  if command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install --yes -qq --no-install-recommends chromium fonts-liberation
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install --assumeyes chromium
  fi
  has_browser || fail "the tests of the pages need chromium or google-chrome on PATH"
}

[ "$(uname -sm)" = "Linux x86_64" ] || fail "Staghorn builds on Linux x86_64; this is $(uname -sm)"
mkdir -p "$cache"
case ${1:-} in
  libraries) install_tensorflow; install_hdf5 ;;
  oracles) install_oracles ;;
  linter) install_linter ;;
  browser) install_browser ;;
  *) fail "the part must be libraries, oracles, linter or browser, got '${1:-}'" ;;
esac
