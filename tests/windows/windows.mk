# The Windows build's tests, under Wine.

WINE_PREFIX ?= $(BUILD)/wine

.PHONY: test-windows windows-test-programs
windows-test-programs: windows-runtime

.PHONY: lint-windows
lint: lint-windows
lint-windows:
	@$(BUILD_QUIETLY) $(WINDOWS_DEPS_STAMP)
	@WINDOWS_CC='$(WINDOWS_CC)' SHARED_SOURCES='$(sort $(WINDOWS_RUNTIME_SOURCES) $(WINDOWS_TOOL_SOURCES))' \
		scripts/lint-windows.sh $(WINDOWS_FLAGS)

UNDER_WINE = tests/windows/wine.sh $(WINE_PREFIX) env WINDOWS_CC='$(WINDOWS_CC)' \
	WINDOWS_CXX='$(WINDOWS_CXX)' SHARED_CC='$(CC)'

# The second run is of Linux's own tests, with sidecar.exe as the program. ONLY=word picks among the
# first run's tests, and SHARED=word among the second's.
test-windows:
	@scripts/packages.sh build test readers mingw windows
	@$(BUILD_QUIETLY) all windows-test-programs $(TEST_HOST)
	@[ -n '$(SHARED)' ] || $(UNDER_WINE) $(RUN_TESTS) --only '$(ONLY)' tests/windows
	@[ -n '$(ONLY)' ] || $(UNDER_WINE) SIDECAR_PROGRAM='$(abspath $(WINDOWS))/tests/sidecar' \
		SIDECAR_PLATFORM=windows-x86_64 $(RUN_TESTS) --only '$(SHARED)' \
		--listed tests/windows/shared.txt tests

include tests/windows/hosts.mk tests/windows/tools.mk
