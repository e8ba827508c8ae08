#!/usr/bin/env bash
# Runs a command with the installed libraries, Python oracles and linter in reach:
#   tools/setup/run.sh go test ./config
set -euo pipefail
source "$(dirname "$0")/paths.sh"

export CGO_ENABLED=1
export CGO_CFLAGS="-O2 '-I$tensorflow_dir/include' ${CGO_CFLAGS:-}"
export CGO_LDFLAGS="'-L$tensorflow_dir/link' '-Wl,-rpath,$tensorflow_dir/lib' ${CGO_LDFLAGS:-}"
if [ -d "$hdf5_dir" ]; then
  export PKG_CONFIG_PATH="$hdf5_dir/lib/pkgconfig:${PKG_CONFIG_PATH:-}"
  CGO_LDFLAGS+=" '-Wl,-rpath,$hdf5_dir/lib'"
fi
export GOFLAGS="-trimpath ${GOFLAGS:-}"
export STAGHORN_PYTHON=$python_dir/bin/python
export PATH="$python_dir/bin:$linter_dir:$hdf5_dir/bin:$PATH"
exec "$@"
