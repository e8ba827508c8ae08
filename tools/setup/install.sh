#!/usr/bin/env bash
# Installs what is missing of one part: libraries, mpi, oracles, peers, linter or browser.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/paths.sh"
python_version=$(cat "$here/../../.python-version")

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# Takes the packages' names for apt, for dnf and for Homebrew. The caller checks that it has what it needs.
install_packages() {
  if has apt-get; then
    as_root apt-get update -qq && as_root apt-get install --yes -qq --no-install-recommends $1
  elif has dnf; then
    as_root dnf install --assumeyes $2
  elif has brew; then
    brew install $3
  fi || true
}

# Writes the stand-in $1 for the linker. It has the soname $2, and those C symbols of the other arguments
# that match $3. Programs load the real library.
write_stand_in() {
  nm --dynamic --defined-only "${@:4}" |
    awk -v wanted="$3" '$3 ~ wanted { sub(/@.*/, "", $3); print "void " $3 "(void) {}" }' | sort -u |
    "${CC:-gcc}" -shared -fPIC -x c - "-Wl,-soname,$2" -o "$1"
}

# Linking against the 800 MB library would take seconds for every package.
prepare_linux_linking() {
  local unresolved
  unresolved=$(ldd -r "$1/lib/libtensorflow_cc.so.2" 2>&1 | grep -E 'not found|undefined symbol' || true)
  [ -z "$unresolved" ] || fail "libtensorflow does not load on this system: $unresolved"
  write_stand_in "$1/link/libtensorflow.so" libtensorflow_cc.so.2 '^TFE?_' "$1"/lib/*.so.2
}

# macOS binds each symbol to the library that holds it, so the linker gets both real ones.
prepare_macos_linking() {
  ln -s ../lib/libtensorflow_cc.2.dylib "$1/link/libtensorflow.dylib"
  ln -s ../lib/libtensorflow_framework.2.dylib "$1/link/libtensorflow_framework.dylib"
}

# Two libraries lie where their users do not look. TensorFlow would leave the GPU unused for want of
# cuSOLVER, whose folder is not on its search path, and cuDNN expects NVRTC under another name.
link_cuda() {
  ln -s ../../cusolver/lib/libcusolver.so.11 "$1/cusparse/lib/"
  ln -s cuda_nvrtc "$1/nvrtc"
}

# TensorFlow's makers ship the C library inside their Python wheel, and NVIDIA ships CUDA in the same way.
install_tensorflow() {
  [ -d "$tensorflow_dir" ] && return
  work=$(mktemp -d "$cache/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  echo "$tensorflow_package==$tensorflow_version --hash=sha256:$tensorflow_sha256" >"$work/pins.txt"
  echo "setup: installing libtensorflow $tensorflow_version into $tensorflow_dir" >&2
  local platforms=(--platform "$wheel_platform")
  if [ "$gpu" = 1 ]; then
    echo "setup: this is the GPU build, with CUDA: 3.3 GB to download; STAGHORN_GPU=0 takes the CPU build" >&2
    cat "$here/cuda.txt" >>"$work/pins.txt"
    platforms+=(--platform manylinux_2_25_x86_64 --platform manylinux2014_x86_64)
  fi
  python3 -m pip download --quiet --disable-pip-version-check --no-cache-dir --no-deps --only-binary=:all: \
    --python-version "$wheel_python" "${platforms[@]}" --dest "$work" --requirement "$work/pins.txt"
  mkdir -p "$work/out/link"
  python3 "$here/unpack_wheel.py" "$work/out" "$work"/*.whl
  [ "$gpu" != 1 ] || link_cuda "$work/out/nvidia"
  case $platform in
    Linux*) prepare_linux_linking "$work/out" ;;
    Darwin*) prepare_macos_linking "$work/out" ;;
  esac
  mv "$work/out" "$tensorflow_dir"
}

has_conda_forge() { [ "${platform% *}" = Linux ] && has micromamba; }

# Takes create or install, a folder, and micromamba's other arguments.
from_conda_forge() { micromamba "$1" --yes --quiet --override-channels --channel conda-forge --prefix "${@:2}"; }

has_hdf5() { [ -d "$hdf5_dir" ] || pkg-config --exists hdf5 2>/dev/null; }

install_hdf5() {
  has_hdf5 && return
  echo "setup: installing libhdf5" >&2
  if [ "$(id -u)" != 0 ] && has_conda_forge; then
    from_conda_forge create "$hdf5_dir" 'hdf5=1.14.*=nompi*' || rm -rf "$hdf5_dir"
  else
    install_packages "libhdf5-dev pkg-config" "hdf5-devel pkgconf" "hdf5 pkgconf"
  fi
  has_hdf5 || fail "install libhdf5's development package, so that 'pkg-config hdf5' succeeds; without root, put micromamba on PATH"
}

# conda-forge has builds without GPL code, whereas Debian's libtiff loads libjbig, and Debian 12's libheif x265.
# They join libtensorflow in its folder, so that the same flags and the same copy serve all three.
install_cached_image_libraries() {
  echo "setup: installing libtiff and libheif into $tensorflow_dir" >&2
  rm -rf "${work:-}"
  work=$(mktemp -d "$cache/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  from_conda_forge create "$work/conda" 'libtiff>=4.7.2,<5' 'libheif[version=">=1.19.7,<2",build="lgpl_*"]'
  # libheif 1.19 asks for libde265 1.0, which is slower and prints its complaints. 1.1 has the same interface.
  from_conda_forge install "$work/conda" --no-deps 'libde265>=1.1.1,<2'
  python3 "$here/take_image_libraries.py" "$work/conda" "$work/out"
  cp -R "$work/out/." "$tensorflow_dir"
  write_stand_in "$cached_libtiff" libtiff.so.6 '^TIFF' "$tensorflow_dir/lib/libtiff.so.6"
}

has_system_image_libraries() { pkg-config --exists 'libtiff-4 >= 4.5' 'libheif >= 1.15' 2>/dev/null; }

install_image_libraries() {
  [ -e "$cached_libtiff" ] && return
  if has_conda_forge; then
    install_cached_image_libraries
  elif ! has_system_image_libraries; then
    echo "setup: installing libtiff and libheif" >&2
    install_packages "libtiff-dev libheif-dev pkg-config" "libtiff-devel libheif-devel pkgconf" "libtiff libheif pkgconf"
    has_system_image_libraries || fail "put micromamba on PATH, or install the development packages of libtiff 4.5 and libheif 1.15 or later"
  fi
}

install_mpi() {
  { [ "${STAGHORN_MPI:-}" = 0 ] || has mpicc; } && return
  echo "setup: installing Open MPI" >&2
  install_packages "libopenmpi-dev openmpi-bin" openmpi-devel open-mpi
  has mpicc || fail "the tests of cluster training need mpicc on PATH ('module load mpi'); STAGHORN_MPI=0 leaves them out"
}

# The list is complete, so pip resolves nothing: tf_keras would pull in a second TensorFlow.
install_oracles() {
  cmp -s "$here/requirements.txt" "$python_dir/installed.txt" && return
  echo "setup: installing Keras and the other reference libraries into $python_dir" >&2
  has "python$python_version" || fail "the tests need python$python_version on PATH, the newest that TensorFlow is built for"
  "python$python_version" -m venv --clear "$python_dir"
  "$python_dir/bin/pip" install --quiet --no-deps --requirement "$here/requirements.txt"
  cp "$here/requirements.txt" "$python_dir/installed.txt"
}

# A virtual environment that STAGHORN_PEERS names is used as it is.
install_peers() {
  local pins=$here/../bench/peers.txt
  { [ "$peers_dir" != "$cache/peers" ] || cmp -s "$pins" "$peers_dir/installed.txt"; } && return
  echo "setup: installing PyTorch, ONNX Runtime and OpenVINO into $peers_dir" >&2
  "python$python_version" -m venv --clear "$peers_dir"
  "$peers_dir/bin/pip" install --quiet --requirement "$pins"
  cp "$pins" "$peers_dir/installed.txt"
}

install_linter() {
  [ -x "$linter_dir/golangci-lint" ] && return
  echo "setup: installing golangci-lint $linter_version into $linter_dir" >&2
  GOBIN=$linter_dir go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
}

has_browser() { has chromium chromium-browser google-chrome; }

install_browser() {
  has_browser && return
  echo "setup: installing Chromium" >&2
  install_packages "chromium fonts-liberation" chromium chromium
  has_browser || fail "the tests of the pages need chromium or google-chrome on PATH"
}

# The browser example needs two files of the package, and none of its dependencies.
install_onnxruntime_web() {
  [ -d "$onnxruntime_web_dir" ] && return
  echo "setup: installing onnxruntime-web $onnxruntime_web_version into $onnxruntime_web_dir" >&2
  has npm || install_packages npm npm node
  has npm || fail "the test of the browser example needs npm on PATH"
  work=$(mktemp -d "$cache/partial.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  local archive
  archive=$work/$(cd "$work" && npm pack --silent "onnxruntime-web@$onnxruntime_web_version")
  [ "$(python3 -c 'import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())' <"$archive")" = "$onnxruntime_web_sha256" ] ||
    fail "onnxruntime-web $onnxruntime_web_version does not have the SHA-256 $onnxruntime_web_sha256"
  tar -xzf "$archive" -C "$work" package/dist/ort.wasm.bundle.min.mjs package/dist/ort-wasm-simd-threaded.wasm
  mv "$work/package" "$onnxruntime_web_dir"
}

mkdir -p "$cache"
case ${1:-} in
  libraries) install_tensorflow; install_hdf5; install_image_libraries ;;
  mpi) install_mpi ;;
  oracles) install_oracles ;;
  peers) install_peers ;;
  linter) install_linter ;;
  browser) install_browser; install_onnxruntime_web ;;
  *) fail "the part must be libraries, mpi, oracles, peers, linter or browser, got '${1:-}'" ;;
esac
