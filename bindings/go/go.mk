# The Go module. Its tests run go vet, which needs an installed sidecar.

.PHONY: test-go
test-go:
	@scripts/packages.sh build test go
	@! gofmt -s -d bindings/go tests/bindings/go 2>&1 | grep ''
	@$(BUILD_QUIETLY) all
	@$(RUN_TESTS) --only '$(ONLY)' tests/bindings/go
