CARGO ?= cargo
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
ROVE := $(TARGET)/release/rove
# The whole workspace and one profile everywhere, so that no dependency is ever built twice.
EVERYTHING := --locked --workspace --profile release
# Loom replaces the atomics and locks, so its build has a folder of its own.
MODELS := --locked --release --target-dir "$(TARGET)/loom" -p rove-scheduler -p rove-openmp -p rove-loom

NPM := cd web-ui && ROVE="$(ROVE)" npm

.PHONY: build setup demo serve test test-loom test-cross test-large chaos bench lint dist guests packages
.NOTPARALLEL:

build:
	$(CARGO) build $(EVERYTHING) --bin rove

setup: packages build web-ui/node_modules
	scripts/install-minio.sh
	"$(ROVE)" setup --fortran

guests: build
	"$(ROVE)" setup --c-only

demo: guests
	ROVE="$(ROVE)" scripts/demo.sh

serve: guests
	ROVE="$(ROVE)" scripts/serve.sh

test: setup test-loom
	$(CARGO) test $(EVERYTHING) --no-fail-fast
	ROVE_TEST_STORAGE=production $(CARGO) test $(EVERYTHING) --test grid
	$(NPM) test

test-loom:
	RUSTFLAGS="--cfg loom" $(CARGO) test $(MODELS) --lib loom

test-cross: guests
	scripts/install-packages.sh cross
	binary=$$(scripts/build-cross.sh) && ROVE_AARCH64=$$binary $(CARGO) test $(EVERYTHING) --test cross

test-large: guests
	$(CARGO) test $(EVERYTHING) --test guests -- --ignored

chaos: guests
	$(CARGO) test $(EVERYTHING) --test chaos -- --nocapture

dist: build
	scripts/install-packages.sh dist
	ROVE="$(ROVE)" scripts/dist.sh

# `make bench BENCH=runtime ONLY=mpi` runs part of it.
BENCH ?= overhead runtime checkpoints live scale summary predictions
bench: setup
	$(CARGO) bench $(EVERYTHING) $(addprefix --bench ,$(BENCH)) -- $(ONLY)

lint: setup
	$(CARGO) fmt --all --check
	$(CARGO) clippy $(EVERYTHING) --all-targets -- -D warnings
	$(CARGO) clippy $(EVERYTHING) --test chaos --test cross -- -D warnings
	RUSTFLAGS="--cfg loom" $(CARGO) clippy $(MODELS) --all-targets -- -D warnings
	cd samples/rust && $(CARGO) fmt --all --check
	cd samples/rust && "$(ROVE)" cargo clippy --locked --workspace --release -- -D warnings
	$(NPM) run lint
	$(NPM) run check-current

web-ui/node_modules: web-ui/package-lock.json
	@command -v npm >/dev/null || { echo "The web UI's tests need Node.js 20.19 or later, with npm." >&2; exit 1; }
	$(NPM) ci --no-audit --no-fund
	touch $@

packages:
	scripts/install-packages.sh test
