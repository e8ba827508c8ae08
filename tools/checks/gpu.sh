#!/usr/bin/env bash
# The checks that need a GPU; `make test-gpu` runs this. Without a GPU it says so, and succeeds.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup/paths.sh

report=$(bin/staghorn doctor)
echo "$report"
if grep -q '^GPU unused' <<<"$report"; then
  echo "FAIL: this machine has a GPU that Staghorn cannot use; the reason is above" >&2
  exit 1
elif ! grep -q '^Auto takes  *gpu' <<<"$report"; then
  echo "SKIP: this machine has no NVIDIA GPU"
  exit 0
fi

echo "== Conformance with Keras, and the GPU beside the CPU"
# TensorFloat-32 keeps 10 bits of each factor, which is too few for these tolerances.
STAGHORN_TEST_DEVICE=gpu NVIDIA_TF32_OVERRIDE=0 go test -count=1 -timeout 30m -run 'TestConformanceWithKeras|TestDevice' ./training/...

echo "== The five jobs beside Keras, both on the GPU"
if [ -z "${STAGHORN_TEST_DATA:-}" ]; then
  echo "FAIL: set STAGHORN_TEST_DATA to the data folder; docs/speed.md says where the sets come from" >&2
  exit 1
fi
# The tests' TensorFlow is the CPU build. This one goes in front of it, on Staghorn's own CUDA libraries.
export PYTHONPATH=$cache/python-tensorflow-$tensorflow_version-gpu
if [ ! -e "$PYTHONPATH/nvidia" ]; then
  python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --target "$PYTHONPATH" "tensorflow==$tensorflow_version"
  ln -s "$tensorflow_dir/nvidia" "$PYTHONPATH/nvidia"
fi
export TF_FORCE_GPU_ALLOW_GROWTH=true # the two take turns on one card
python -c 'import sys, tensorflow as tf; sys.exit(None if tf.config.list_physical_devices("GPU") else "FAIL: Keras finds no GPU")'
python tools/bench/run.py cifar catdog tinyvgg coral vgg19
