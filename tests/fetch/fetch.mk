# Downloads from real servers, which these start on loopback.

.PHONY: test-fetch bench-fetch
test-fetch:
	@scripts/packages.sh build test fetch
	@$(BUILD_QUIETLY) all
	@$(RUN_TESTS) --only '$(ONLY)' tests/fetch

bench-fetch:
	@scripts/packages.sh build bench fetch
	@$(BUILD_QUIETLY) all
	@$(RUN_BENCH)fetch.py $(CORPUS)
