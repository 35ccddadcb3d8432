# The cross build for Windows, with MinGW-w64. It goes to $(BUILD)/windows, laid out as $(BUILD) is.

WINDOWS := $(BUILD)/windows
WINDOWS_TARGET := x86_64-w64-mingw32
WINDOWS_CC ?= $(WINDOWS_TARGET)-gcc-win32
WINDOWS_CXX ?= $(WINDOWS_TARGET)-g++-win32
WINDOWS_AR ?= $(WINDOWS_TARGET)-ar
WINDOWS_WINDRES ?= $(WINDOWS_TARGET)-windres
WINDOWS_CFLAGS ?= -O2

# The third-party libraries. Several checkouts can share one folder.
WINDOWS_DEPS ?= $(BUILD)/windows-deps

WINDOWS_FLAGS := -std=c11 -D_WIN32_WINNT=0x0A00 -DWIN32_LEAN_AND_MEAN -D__USE_MINGW_ANSI_STDIO=1 \
	-DCJSON_HIDE_SYMBOLS -DCURL_STATICLIB -DLIBARCHIVE_STATIC \
	-DSDC_SMOKE_PREFIX='"$(WINDOWS)/smoke/"' -DSDC_SMOKE_SUFFIX='"_smoke.dll"' \
	-I. -Iinclude -include os/windows/libc.h -isystem $(WINDOWS_DEPS)/include $(WARNINGS)
WINDOWS_COMPILE = $(WINDOWS_CC) $(WINDOWS_FLAGS) $(WINDOWS_CFLAGS) -MMD -MP
WINDOWS_LINK = $(WINDOWS_CC) $(WINDOWS_CFLAGS) -s -static \
	-Wl,--no-insert-timestamp,--dynamicbase,--high-entropy-va,--nxcompat
WINDOWS_LIBS := -lbcrypt -lntdll -ladvapi32

windows_objects = $(patsubst %.c,$(WINDOWS)/objects/%.o,$(call for_windows,$(1)))

# Here the library has the probe's code too, for a host that is its own probe.
WINDOWS_RUNTIME_SOURCES := $(call for_windows,$(RUNTIME_SOURCES) $(filter-out %/main.c,$(PROBE_SOURCES)))
WINDOWS_RUNTIME_OBJECTS := $(call windows_objects,$(WINDOWS_RUNTIME_SOURCES))

$(WINDOWS)/settings: FORCE
	$(call remember,$(WINDOWS_CC) $(WINDOWS_FLAGS) $(WINDOWS_CFLAGS))

$(WINDOWS)/objects/%.o: %.c $(WINDOWS)/settings
	@mkdir -p $(@D)
	$(WINDOWS_COMPILE) -c $< -o $@

$(WINDOWS)/lib/libsidecar.a: $(WINDOWS_RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(WINDOWS_AR) rcsD $@ $^

# windows-runtime is what a host needs. It takes no third-party library.
.PHONY: windows windows-runtime
windows-runtime: $(WINDOWS)/lib/libsidecar.a

windows:
	@scripts/packages.sh build mingw
	@$(BUILD_QUIETLY) windows-zip

include $(filter-out %/windows.mk,$(wildcard packaging/windows/*.mk))
-include $(WINDOWS_RUNTIME_OBJECTS:.o=.d)
