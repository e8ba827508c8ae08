# The platform, the pinned versions, and where each is installed. Sourced by the other scripts, which
# keep to bash 3.2, the one that macOS has.
# Not 2.22: on processors with AVX2, its oneDNN runs a convolution on a single image about 100 times slower.
tensorflow_version=2.21.0
wheel_python=3.11 # names the wheel with these hashes; the C library in it needs no Python
linter_version=2.16.0
onnxruntime_web_version=1.31.1 # as in examples/browser/package.json
onnxruntime_web_sha256=bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c

fail() {
  echo "setup: $*" >&2
  exit 1
}

has() { command -v "$@" >/dev/null; }

for switch in "STAGHORN_GPU=${STAGHORN_GPU:-}" "STAGHORN_MPI=${STAGHORN_MPI:-}"; do
  case ${switch#*=} in
    '' | 0 | 1) ;;
    *) fail "${switch%%=*} must be 1 or 0, got '${switch#*=}'" ;;
  esac
done

platform=$(uname -sm)
gpu=${STAGHORN_GPU:-}
# WSL2 has nvidia-smi, but no folder in /proc.
if [ -z "$gpu" ] && [ "$platform" = "Linux x86_64" ] && { [ -e /proc/driver/nvidia/version ] || has nvidia-smi; }; then
  gpu=1
fi

tensorflow_package=tensorflow
build=
case "$platform,${gpu:-0}" in
  "Linux x86_64,0")
    tensorflow_package=tensorflow-cpu wheel_platform=manylinux_2_27_x86_64
    tensorflow_sha256=2b847d217b02ee7731ed91431daf3250daa0196c3c94614d23be27232e6e5b6c ;;
  "Linux x86_64,1")
    build=-gpu wheel_platform=manylinux_2_27_x86_64
    tensorflow_sha256=9056fbc9ba04235810b71ae6cbd958a196e8804fb53bbcffbf3e23b56155f124 ;;
  "Linux aarch64,0")
    build=-aarch64 wheel_platform=manylinux_2_27_aarch64
    tensorflow_sha256=4b24aca16d527a3cf1c37f720c04c484c3d20f4d0fdfa98632ac8b9f3be6eb5c ;;
  "Darwin arm64,0")
    build=-macos wheel_platform=macosx_12_0_arm64
    tensorflow_sha256=51f46f4806139d01fc7920cc72a4c75876f80649bf40ff083ab6212ceb43ca88 ;;
  "Linux aarch64,1" | "Darwin arm64,1") fail "STAGHORN_GPU=1 needs Linux on x86-64; this is $platform" ;;
  *) fail "Staghorn builds on Linux (x86-64 or Arm), macOS on Arm and Windows through WSL2; this is $platform" ;;
esac

cache=${STAGHORN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/staghorn}
tensorflow_dir=$cache/libtensorflow-$tensorflow_version$build
cached_libtiff=$tensorflow_dir/link/libtiff.so # written last, and only for conda-forge's libtiff and libheif
hdf5_dir=$cache/hdf5
python_dir=$cache/python
peers_dir=${STAGHORN_PEERS:-$cache/peers}
onnxruntime_web_dir=$cache/onnxruntime-web-$onnxruntime_web_version
linter_dir=$cache/golangci-lint-$linter_version
