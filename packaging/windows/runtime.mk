# What a Windows host is built with, beside libsidecar.a: the DLL, the probe, headers and CMake files.

WINDOWS_GENLIB ?= mingw-genlib
WINDOWS_PROBE := $(WINDOWS)/libexec/sidecar-probe.exe
WINDOWS_DLL := $(WINDOWS)/lib/libsidecar.dll
WINDOWS_CMAKE := $(patsubst packaging/cmake/%,$(WINDOWS)/lib/cmake/sidecar/%, \
	$(wildcard packaging/cmake/*.cmake) $(basename $(wildcard packaging/cmake/*.in)))
WINDOWS_HEADERS := $(addprefix $(WINDOWS)/,$(wildcard include/*.h))
WINDOWS_POLICIES := $(patsubst verify/qualify/%,$(WINDOWS)/share/sidecar/%, \
	$(wildcard verify/qualify/policies/*.json))

windows-runtime: $(WINDOWS_PROBE) $(WINDOWS_DLL) $(WINDOWS)/lib/sidecar.lib $(WINDOWS_CMAKE) \
	$(WINDOWS_HEADERS) $(WINDOWS_POLICIES)

$(WINDOWS)/objects/probe.res.o: runtime/probe/windows/probe.rc runtime/probe/windows/probe.manifest
	@mkdir -p $(@D)
	$(WINDOWS_WINDRES) --preprocessor=$(WINDOWS_TARGET)-cpp-win32 $< -o $@

# As a program with windows, it gets no console. Its stack is as large as on Linux.
$(WINDOWS_PROBE): $(call windows_objects,runtime/probe/windows/main.c) \
		$(WINDOWS)/objects/probe.res.o $(WINDOWS)/lib/libsidecar.a
	@mkdir -p $(@D)
	$(WINDOWS_LINK) -Wl,--subsystem,windows,--stack,8388608 $^ -lntdll -o $@

# The DLL exports what libsidecar.so does.
$(WINDOWS)/objects/libsidecar.def: runtime/linux/libsidecar.map
	@mkdir -p $(@D)
	{ echo 'LIBRARY libsidecar.dll'; echo EXPORTS; sed -n 's/^\t\(sidecar_.*\);/\1/p' $<; } >$@

$(WINDOWS_DLL): $(WINDOWS)/objects/libsidecar.def $(WINDOWS)/lib/libsidecar.a
	$(WINDOWS_LINK) -shared -Wl,--out-implib,$@.a $^ $(WINDOWS_LIBS) -o $@

# The import library in Microsoft's own format.
$(WINDOWS)/lib/sidecar.lib: $(WINDOWS)/objects/libsidecar.def
	@mkdir -p $(@D)
	$(WINDOWS_GENLIB) -a x86_64 -o $@ $<

$(WINDOWS)/lib/cmake/sidecar/%: packaging/cmake/%.in include/sidecar.h
	@mkdir -p $(@D)
	sed -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(notdir $(WINDOWS_DLL))|' \
		-e 's|@BINDIR@|../../../bin|' -e 's|@LIBDIR@|../..|' \
		-e 's|@INCLUDEDIR@|../../../include|' -e 's|@DATADIR@|../../../share|' $< >$@

$(WINDOWS)/lib/cmake/sidecar/%: packaging/cmake/%
	install -D -m 644 $< $@

$(WINDOWS)/include/%: include/%
	install -D -m 644 $< $@

$(WINDOWS)/share/sidecar/%: verify/qualify/%
	install -D -m 644 $< $@

# The example's CPU variant, as kernels/example.mk builds it for Linux. Linux's sidecar pins it.
# MinGW's isnan() gives a warning for any double.
WINDOWS_EXAMPLE := $(BUILD)/windows-example
WINDOWS_EXAMPLE_FLAGS := -std=c11 -Iinclude -I$(WINDOWS_EXAMPLE) $(WARNINGS) -DROWOPS_CPU \
	-D__USE_MINGW_ANSI_STDIO=1 -Wno-float-conversion

.PHONY: windows-example
windows-example: $(WINDOWS_EXAMPLE)/host.exe

$(WINDOWS_EXAMPLE)/stage/rowops.dll: $(ROWOPS)/cpu.c $(ROWOPS_SHARED) $(ROWOPS_HEADERS)
	@mkdir -p $(@D)
	$(WINDOWS_LINK) $(WINDOWS_EXAMPLE_FLAGS) -shared $(filter %.c,$^) -o $@

$(WINDOWS_EXAMPLE)/stage/sidecar-probe.exe: $(WINDOWS_PROBE)
	install -D -m 644 $< $@

$(WINDOWS_EXAMPLE)/host.exe: $(ROWOPS)/host.c $(ROWOPS)/registry.c \
		$(addprefix $(WINDOWS)/lib/,libsidecar-fetch.a libsidecar.a) \
		$(addprefix $(WINDOWS_EXAMPLE)/stage/,rowops.dll sidecar-probe.exe) $(SIDECAR)
	CC='$(WINDOWS_CC)' $(SIDECAR) pin --quiet --registry $(ROWOPS)/registry.c \
		--pins $(@D)/registry.pins --stage $(@D)/stage -DROWOPS_CPU
	$(WINDOWS_LINK) $(WINDOWS_EXAMPLE_FLAGS) $(filter %.c %.a,$^) $(WINDOWS_CURL_LIBS) \
		$(WINDOWS_LIBS) -o $@

-include $(WINDOWS)/objects/runtime/probe/windows/main.d
