# Each target first installs what it needs and finds missing.

.PHONY: demo test test-python test-clients lint install dist image test-kubernetes bench bench-features faults planted setup

# With the tests' own features, so that nothing is compiled twice.
BUILD_ALL = cargo build --locked --workspace --all-targets

demo: setup ## Start three nodes, hand work from one agent to another, and kill the leader midway
	cargo build --locked
	cargo run --locked --quiet --bin handoff

test: setup ## Run the tests
	cargo test --locked --workspace
	$(MAKE) test-python

test-python: setup ## Only those of the Python package
	$(BUILD_ALL)
	python=$$(scripts/setup-python dev) && "$$python" -m pytest -ra python/tests

test-clients: setup ## Test with Chromium, the official MCP clients, schemathesis, curl and grpcurl
	path=$$(scripts/setup-clients) && \
	PATH=$$path cargo test --locked --workspace --test surfaces -- --ignored

lint: ## Check the format, and run clippy, ruff, mypy and tsc
	@scripts/setup --with-protoc
	path=$$(scripts/setup-clients) && PATH=$$path && \
	ruff format --check --exclude '*.md' && ruff check && mypy --strict examples && \
	mypy --strict --ignore-missing-imports --no-warn-unused-ignores bench/recall && \
	python=$$(scripts/setup-python) && MYPYPATH=python "$$python" -m mypy --strict --follow-untyped-imports \
	  --untyped-calls-exclude unasync python/blackboard_client python/write_blocking.py bench/python && \
	prettier --print-width 100 --check node/console tests/clients/console && tsc --project node/console
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- --deny warnings

install: setup ## Put blackboard and blackboard-node into ~/.cargo/bin
	cargo install --locked --path cli
	cargo install --locked --path node

dist: setup ## Build a release archive in target/dist
	scripts/dist

IMAGE = blackboard:0.1.0
BUILD = docker build
LOAD = kind load docker-image $(IMAGE) --name $(CONTEXT:kind-%=%)

image: ## Build the image; takes IMAGE, and BUILD for another builder than Docker
	$(BUILD) --file deploy/Dockerfile --tag $(IMAGE) .

# WITHIN is for a program that makes a cluster and runs a command in it.
test-kubernetes: setup ## Test the image and the manifests on a cluster; takes CONTEXT, and LOAD if not kind's
	@test -n '$(CONTEXT)' || { echo "name a kubectl context, as in CONTEXT=kind-kind" >&2; exit 2; }
	$(MAKE) image
	$(BUILD_ALL)
	$(WITHIN) sh -c '$(LOAD) && "$$0" --context $(CONTEXT) --image $(IMAGE)' \
	  "$${CARGO_TARGET_DIR:-target}/debug/blackboard-kubernetes"

bench: ## Measure against etcd and NATS; ARGS="--help" lists the options
	@scripts/setup --with-protoc
	peers=$$(scripts/setup-bench) && python=$$(scripts/setup-python release) && \
	cargo build --locked --release --package blackboard-node --package blackboard-cli --package blackboard-bench --features peers && \
	eval "$${CARGO_TARGET_DIR:-target}/release/blackboard-bench $$peers --python '$$python' $(ARGS)"

bench-features: setup ## Time each feature through each interface
	path=$$(scripts/setup-clients) && python=$$(scripts/setup-python release) && \
	cargo build --locked --release --package blackboard-node --package blackboard-cli --package blackboard-bench && \
	PATH=$$path "$${CARGO_TARGET_DIR:-target}/release/blackboard-features" --python "$$python"

DURATION = 60s
SEED = 1
SEEDS = 1

faults: setup ## Check the promises under faults; takes DURATION, SEED, SEEDS, NODES and FAULTS
	@scripts/setup-faults
	cargo build --locked --release --package blackboard-node --package blackboard-faults
	"$${CARGO_TARGET_DIR:-target}/release/blackboard-faults" --duration $(DURATION) \
	  --seed $(SEED) --seeds $(SEEDS) $(NODES:%=--nodes %) $(FAULTS:%=--faults %)

planted: setup ## Show that the fault tests catch planted bugs; needs root
	@scripts/setup-faults
	cargo run --locked --bin blackboard-faults -- planted

setup:
	@scripts/setup
