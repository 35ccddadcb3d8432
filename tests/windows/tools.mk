# The programs that the tests of sidecar.exe need.

WINDOWS_BRIDGES := $(patsubst %,$(WINDOWS)/tests/bridges/%.exe,gcc git python3 ssh-keygen \
	$(WINDOWS_TARGET)-gcc-win32)

windows-test-programs: windows-zip $(WINDOWS)/tests/sidecar $(WINDOWS_BRIDGES) \
	$(WINDOWS)/tests/holder.exe $(WINDOWS)/tests/outside.exe

$(addprefix $(WINDOWS)/tests/,bridge.exe holder.exe outside.exe): $(WINDOWS)/tests/%.exe: \
		tests/fixtures/windows/%.c
	@mkdir -p $(@D)
	$(WINDOWS_LINK) -std=c11 $(WARNINGS) $< -o $@

$(WINDOWS_BRIDGES): $(WINDOWS)/tests/bridge.exe
	install -D $< $@

$(WINDOWS)/tests/sidecar: tests/windows/sidecar.sh
	install -D $< $@
