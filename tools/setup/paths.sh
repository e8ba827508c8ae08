# Pinned versions, and where each is installed. Sourced by install.sh and run.sh.
tensorflow_version=2.21.0
tensorflow_sha256=2b847d217b02ee7731ed91431daf3250daa0196c3c94614d23be27232e6e5b6c
linter_version=2.15.0

cache=${STAGHORN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/staghorn}
tensorflow_dir=$cache/libtensorflow-$tensorflow_version
hdf5_dir=$cache/hdf5
python_dir=$cache/python
linter_dir=$cache/golangci-lint-$linter_version
