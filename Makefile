CARGO ?= cargo
ROVE := $(abspath $(or $(CARGO_TARGET_DIR),target))/release/rove
# The whole workspace and one profile everywhere, so that no dependency is ever built twice.
EVERYTHING := --locked --workspace --profile release

.PHONY: build setup demo test bench lint demo-packages packages
.NOTPARALLEL:

build:
	$(CARGO) build $(EVERYTHING) --bin rove

setup: packages build
	"$(ROVE)" setup

demo: demo-packages build
	"$(ROVE)" setup --c-only
	ROVE="$(ROVE)" scripts/demo.sh

test: setup
	$(CARGO) test $(EVERYTHING) --no-fail-fast

# `make bench BENCH=runtime ONLY=mpi` runs part of it.
BENCH ?= overhead runtime checkpoints
bench: setup
	$(CARGO) bench $(EVERYTHING) $(addprefix --bench ,$(BENCH)) -- $(ONLY)

lint: setup
	$(CARGO) fmt --all --check
	$(CARGO) clippy $(EVERYTHING) --all-targets -- -D warnings
	cd samples/rust && $(CARGO) fmt --all --check
	cd samples/rust && "$(ROVE)" cargo clippy --locked --workspace --release -- -D warnings

demo-packages:
	scripts/install-packages.sh demo

packages:
	scripts/install-packages.sh demo test
