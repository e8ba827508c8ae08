#!/usr/bin/env bash
# Builds a module outside the checkout as a C shared library, and has a C program train, load and classify
# through it. The first run compiles every dependency anew, which takes minutes, so it is not in the suite:
#   tools/setup/run.sh tools/checks/c-shared.sh
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$checkout/tools/checks/testdata/c-shared/." "$work"
cd "$work"

sed 's|^module .*|module example.com/plugin|' "$checkout/go.mod" >go.mod
cp "$checkout/go.sum" .
go mod edit -require github.com/staghorn-ml/staghorn@v0.0.0 -replace github.com/staghorn-ml/staghorn="$checkout"
go build -buildmode=c-shared -o libplugin.so ./plugin
cc -std=gnu23 -o host host.c -L. -lplugin -Wl,-rpath,"$work"
env -u TF_CPP_MIN_LOG_LEVEL -u TF_ENABLE_ONEDNN_OPTS ./host
echo "PASS: the shared library trains and classifies, and leaves its host's environment alone"
