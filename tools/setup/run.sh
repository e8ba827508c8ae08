#!/usr/bin/env bash
# Runs a command with the installed libraries, Python oracles and linter in reach:
#   tools/setup/run.sh go test ./config
set -euo pipefail
source "$(dirname "$0")/paths.sh"
source "$(dirname "$0")/flags.sh"

use_tensorflow
use_hdf5
use_image_libraries
use_mpi
export_flags
export STAGHORN_PYTHON=$python_dir/bin/python STAGHORN_ONNXRUNTIME_WEB=$onnxruntime_web_dir
export STAGHORN_PEERS=$peers_dir STAGHORN_BENCH_CACHE=$cache/bench
export ORT_DISABLE_TELEMETRY=1 # ONNX Runtime would report its use to its makers
export PATH="$python_dir/bin:$linter_dir:$PATH"
exec "$@"
