# The programs that the tests of libsidecar for Windows share.

WINDOWS_FIXTURE = $(WINDOWS_CC) -std=c11 -O1 -Iinclude -D__USE_MINGW_ANSI_STDIO=1 $(WARNINGS)
WINDOWS_FIXTURE_HEADERS := $(wildcard include/*.h tests/fixtures/windows/*.h)

windows-test-programs: $(WINDOWS)/tests/host.o $(WINDOWS)/tests/nvcuda.dll windows-example

$(WINDOWS)/tests/host.o: tests/fixtures/host.c $(WINDOWS_FIXTURE_HEADERS)
	@mkdir -p $(@D)
	$(WINDOWS_FIXTURE) -c $< -o $@

$(WINDOWS)/tests/nvcuda.dll: tests/fixtures/driver.c tests/fixtures/windows/entry.c \
		$(WINDOWS_FIXTURE_HEADERS)
	@mkdir -p $(@D)
	$(WINDOWS_FIXTURE) '-DNEEDED="DRIVER_PRESENT"' -shared -s -Wl,--no-insert-timestamp \
		$(filter %.c,$^) -o $@

# conda-forge's Python for Windows, with NVIDIA's CUDA runtime. Without micromamba its tests skip.
windows-test-programs: windows-wheel-file \
	$(if $(shell command -v micromamba),$(BUILD)/windows-python/installed)

$(BUILD)/windows-python/installed: | $(BUILD)/python-tools/installed
	rm -rf $(@D)
	micromamba create -qy -p $(abspath $(@D)) --platform win-64 -c conda-forge python=3.11
	$(BUILD)/python-tools/bin/pip install --quiet --disable-pip-version-check --only-binary :all: \
		--platform win_amd64 --target $(@D)/wheels nvidia-cuda-runtime-cu12==12.9.79
	touch $@
