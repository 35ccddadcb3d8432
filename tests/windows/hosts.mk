# The programs that the tests of libsidecar for Windows share.

WINDOWS_FIXTURE = $(WINDOWS_CC) -std=c11 -O1 -Iinclude -D__USE_MINGW_ANSI_STDIO=1 $(WARNINGS)
WINDOWS_FIXTURE_HEADERS := $(wildcard include/*.h tests/fixtures/windows/*.h)

windows-test-programs: $(WINDOWS)/tests/host.o $(WINDOWS)/tests/nvcuda.dll

$(WINDOWS)/tests/host.o: tests/fixtures/host.c $(WINDOWS_FIXTURE_HEADERS)
	@mkdir -p $(@D)
	$(WINDOWS_FIXTURE) -c $< -o $@

$(WINDOWS)/tests/nvcuda.dll: tests/fixtures/driver.c tests/fixtures/windows/entry.c \
		$(WINDOWS_FIXTURE_HEADERS)
	@mkdir -p $(@D)
	$(WINDOWS_FIXTURE) '-DNEEDED="DRIVER_PRESENT"' -shared -s -Wl,--no-insert-timestamp \
		$(filter %.c,$^) -o $@
