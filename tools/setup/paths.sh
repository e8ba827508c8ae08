# The platform, the pinned versions, and where each is installed. Sourced by the other scripts, which
# keep to bash 3.2, the one that macOS has.
tensorflow_version=2.22.1
linter_version=2.16.0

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
    tensorflow_sha256=e9658aea42fcbb31f9dc419f27ce347bee9261104f834dd26b28b64fd7951e25 ;;
  "Linux x86_64,1")
    build=-gpu wheel_platform=manylinux_2_27_x86_64
    tensorflow_sha256=228293a1aadd585332963e359ff0c847482faea8490ae527b048485edcfc5a09 ;;
  "Linux aarch64,0")
    build=-aarch64 wheel_platform=manylinux_2_27_aarch64
    tensorflow_sha256=9805b226bb6cdb4b2580b72e9e7fbc429f8e06e4072514ed53170ab246ecc867 ;;
  "Darwin arm64,0")
    build=-macos wheel_platform=macosx_12_0_arm64
    tensorflow_sha256=cd08af17f011c15b6897002b2246447a75bca2d827c2f161b181834d86e720d0 ;;
  "Linux aarch64,1" | "Darwin arm64,1") fail "STAGHORN_GPU=1 needs Linux on x86-64; this is $platform" ;;
  *) fail "Staghorn builds on Linux (x86-64 or Arm), macOS on Arm and Windows through WSL2; this is $platform" ;;
esac

cache=${STAGHORN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/staghorn}
tensorflow_dir=$cache/libtensorflow-$tensorflow_version$build
hdf5_dir=$cache/hdf5
python_dir=$cache/python
linter_dir=$cache/golangci-lint-$linter_version
