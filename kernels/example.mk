# Builds the example backend. Each variant, cpu or cuda, gets a folder under $(EXAMPLE) with its
# stage (the files to ship), its pins (their hashes) and a host that has those pins compiled in.
#
# A library's bytes depend on the compiler, so the example pins at build time. A real project
# builds its backend once, and commits the pins.

ROWOPS ?= kernels
EXAMPLE ?= $(BUILD)/example
NVCC ?= nvcc

CUDA_RELEASE := $(shell $(NVCC) --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\).*/\1/p')
CUDA_MAJOR := $(basename $(CUDA_RELEASE))
EXAMPLE_VARIANTS := cpu $(if $(CUDA_MAJOR),cuda)

# Empty means the default targets in build.sh and registry.c. Toolkits before 12.9 cannot build
# those, and get OLD_TARGETS.
ROWOPS_TARGETS ?= $(if $(filter 11.% $(addprefix 12.,0 1 2 3 4 5 6 8),$(CUDA_RELEASE)),$(OLD_TARGETS))
OLD_TARGETS := sm_75 sm_80 sm_90 compute_90
# The targets to build. Tests set this to make them differ from those that the registry declares.
ROWOPS_BUILT ?= $(ROWOPS_TARGETS)

ROWOPS_SHARED := $(addprefix $(ROWOPS)/,rowops.c checks.c problem.c)
ROWOPS_HEADERS := $(wildcard $(ROWOPS)/*.h include/*.h)
$(EXAMPLE)/cpu/%: private VARIANT_FLAGS := -DROWOPS_CPU
$(EXAMPLE)/cuda/%: private VARIANT_FLAGS := '-DROWOPS_VARIANT="cuda$(CUDA_MAJOR)"' \
	$(if $(ROWOPS_TARGETS),'-DROWOPS_TARGETS="$(ROWOPS_TARGETS)"')

.PHONY: examples
examples: $(foreach variant,$(EXAMPLE_VARIANTS),$(EXAMPLE)/$(variant)/host)

$(EXAMPLE)/settings: FORCE
	$(call remember,$(CC) $(NVCC) $(CUDA_RELEASE) $(ROWOPS_TARGETS) / $(ROWOPS_BUILT))

$(EXAMPLE)/cpu/stage/librowops.so: $(ROWOPS)/cpu.c $(ROWOPS_SHARED) $(ROWOPS_HEADERS) \
		$(EXAMPLE)/settings
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 -Iinclude $(WARNINGS) -DROWOPS_CPU -fPIC -fvisibility=hidden -shared \
		-Wl,-soname=librowops.so,--no-undefined,--strip-all $(filter %.c,$^) -lm -o $@

$(EXAMPLE)/cuda/stage/librowops.so: $(ROWOPS)/build.sh $(wildcard $(ROWOPS)/*.cu*) \
		$(ROWOPS_SHARED) $(ROWOPS_HEADERS) $(EXAMPLE)/settings
	NVCC='$(NVCC)' SIDECAR_INCLUDE=include $< $(@D) '$(ROWOPS_BUILT)'

$(EXAMPLE)/%/registry.o: $(EXAMPLE)/%/stage/librowops.so $(ROWOPS)/registry.c $(SIDECAR)
	CC='$(CC)' $(SIDECAR) pin --quiet --registry $(ROWOPS)/registry.c --pins $(@D)/registry.pins \
		--stage $(@D)/stage $(VARIANT_FLAGS)
	$(CC) -std=c11 -Iinclude -I$(@D) $(WARNINGS) $(VARIANT_FLAGS) -c $(ROWOPS)/registry.c -o $@

$(EXAMPLE)/%/host: $(ROWOPS)/host.c $(EXAMPLE)/%/registry.o $(FETCH_LIBRARY) $(STATIC_LIBRARY)
	$(CC) -std=c11 -Iinclude $(WARNINGS) $(CFLAGS) $(LDFLAGS) $^ $(ZLIB_LIBS) $(CRYPTO_LIBS) \
		$(SYSTEM_LIBS) -lm -o $@

.SECONDARY: $(EXAMPLE)/cpu/registry.o $(EXAMPLE)/cuda/registry.o
