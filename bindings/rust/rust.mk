# The Rust crate. Its manifest is Cargo.toml, at the top.

RUST_SOURCES := $(wildcard bindings/rust/*.rs bindings/rust/src/*.rs tests/bindings/rust/*.rs)

.PHONY: test-rust
test-rust:
	@scripts/packages.sh build test rust
	@rustfmt --edition 2021 --check $(RUST_SOURCES)
	@$(BUILD_QUIETLY) all
	@$(RUN_TESTS) --only '$(ONLY)' tests/bindings/rust
