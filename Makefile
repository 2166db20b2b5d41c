# Each target first installs what it needs and finds missing.

.PHONY: demo test lint install bench setup

demo: setup ## Start three nodes, hand work from one agent to another, and kill the leader midway
	cargo build --locked
	cargo run --locked --quiet --bin handoff

test: setup ## Run the tests
	cargo test --locked --workspace

lint: ## Check the format and run clippy on all code
	@scripts/setup --with-protoc
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- --deny warnings

install: setup ## Put blackboard and blackboard-node into ~/.cargo/bin
	cargo install --locked --path cli
	cargo install --locked --path node

bench: ## Measure against etcd and NATS; ARGS="--help" lists the options
	@scripts/setup --with-protoc
	peers=$$(scripts/setup-bench) && \
	cargo build --locked --release --package blackboard-node --package blackboard-bench --features peers && \
	eval "$${CARGO_TARGET_DIR:-target}/release/blackboard-bench $$peers $(ARGS)"

setup:
	@scripts/setup
