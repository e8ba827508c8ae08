# Everything that is installed goes into this folder, outside the source tree.
STAGHORN_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/staghorn
export STAGHORN_CACHE

PREFIX ?= $(HOME)/.local

INSTALL := tools/setup/install.sh
RUN := tools/setup/run.sh

.PHONY: build install dist demo test test-gpu lint bench reference libraries mpi oracles peers linter browser

build: libraries
	$(RUN) go build -o bin/staghorn ./tools/staghorn

install: libraries
	@tools/setup/bundle.sh install "$(PREFIX)"

# The archive holds the CPU build, whatever this machine has.
dist: override export STAGHORN_GPU = 0
dist:
	@$(INSTALL) libraries
	@tools/setup/bundle.sh dist dist

demo: build
ifdef DATA
	bin/staghorn train "$(DATA)"
else
	$(RUN) go run ./tools/demo "$(STAGHORN_CACHE)/demo"
	bin/staghorn train "$(STAGHORN_CACHE)/demo/shapes.yaml"
endif

# These compare numbers, and take minutes under the race detector.
NUMERIC_TESTS := TestOddImagesDecode|TestAssemblyEquals|TestEveryInterpolation|TestFiltersEqual|TestResizingEquals|TestAgreesWithKeras|TestPlantedCopies|TestTheSearchFinds

# The tests that compare bits need the processor; test-gpu has those for a GPU.
test: mpi lint browser
	CUDA_VISIBLE_DEVICES= $(RUN) go test -count=1 -timeout 30m ./...
	CUDA_VISIBLE_DEVICES= $(RUN) go test -race -skip '$(NUMERIC_TESTS)' ./savedmodels/serving ./preprocessing ./internal/dataset

test-gpu: build oracles
	$(RUN) tools/checks/gpu.sh

lint: libraries oracles linter
	$(RUN) golangci-lint run
	STAGHORN_MPI=0 $(RUN) golangci-lint run ./training/cluster
	$(RUN) ruff check --no-cache .
	$(RUN) ruff format --no-cache --check .
	$(RUN) mypy --cache-dir "$(STAGHORN_CACHE)/mypy"

bench: build oracles peers
	$(RUN) python tools/bench/run.py $(BENCH)

reference: libraries
	$(RUN) go run ./tools/reference

libraries mpi oracles peers linter browser:
	@$(INSTALL) $@
