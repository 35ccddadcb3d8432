# The Windows build's tests, under Wine.

WINE_PREFIX ?= $(BUILD)/wine

.PHONY: test-windows windows-test-programs
windows-test-programs: windows-runtime

.PHONY: lint-windows
lint: lint-windows
lint-windows:
	@WINDOWS_CC='$(WINDOWS_CC)' scripts/lint-windows.sh $(WINDOWS_FLAGS)

test-windows:
	@scripts/packages.sh build test mingw windows
	@$(BUILD_QUIETLY) all windows-test-programs
	@tests/windows/wine.sh $(WINE_PREFIX) env WINDOWS_CC='$(WINDOWS_CC)' \
		WINDOWS_CXX='$(WINDOWS_CXX)' $(RUN_TESTS) --only '$(ONLY)' tests/windows

include tests/windows/hosts.mk
