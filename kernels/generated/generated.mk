# `make generated` builds the generated backend in $(GENERATED): its stage, its pins, and a host
# that has those pins compiled in. It needs nvcc. The generator does not.

GENERATED ?= $(BUILD)/generated
GENERATED_SHAPES ?= kernels/generated/shapes.txt
GENERATED_TARGETS ?= sm_80 sm_90
CUDA_HOME ?= $(dir $(realpath $(shell command -v $(NVCC))))..

GENERATOR := $(BUILD)/bin/rowops-gen
GENERATED_HEADERS := $(wildcard kernels/*.h kernels/generated/*.h include/*.h)
GENERATED_TABLES := $(addprefix $(GENERATED)/,built.h operations.inc kernels.inc)
GENERATED_CC = $(CC) -std=c11 -Iinclude -Ikernels/generated -I$(GENERATED) $(WARNINGS)

.PHONY: generated generated-cubins
all: $(GENERATOR)
generated: $(GENERATED)/host

$(GENERATOR): $(wildcard kernels/generated/*.cu.in) kernels/generated/generate.c \
		$(GENERATED_HEADERS) $(BUILD)/settings
	@mkdir -p $(@D)
	$(GENERATED_CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fno-lto $(filter %.c,$^) -o $@

# build.py decides what to compile, and leaves the date of every unchanged file alone.
generated-cubins: $(GENERATOR)
	NVCC='$(NVCC)' $(PYTHON) -B kernels/generated/build.py $< $(GENERATED_SHAPES) $(GENERATED) \
		$(GENERATED_TARGETS)
$(GENERATED_TABLES): generated-cubins ;

$(GENERATED)/stage/liblauncher.so: kernels/generated/launcher.c kernels/generated/tests.c \
		kernels/problem.c $(GENERATED_HEADERS) $(GENERATED_TABLES)
	$(GENERATED_CC) -O2 -isystem $(CUDA_HOME)/include -fPIC -fvisibility=hidden -shared \
		-Wl,-soname=liblauncher.so,--no-undefined,--strip-all $(filter %.c,$^) \
		-L$(CUDA_HOME)/lib64/stubs -lcuda -lm -o $@

# A cubin can change while its rows do not, so the stage is pinned every time.
$(GENERATED)/registry.o: kernels/generated/registry.c $(GENERATED)/stage/liblauncher.so \
		$(SIDECAR) generated-cubins
	CC='$(CC)' $(SIDECAR) pin --quiet --registry $< --pins $(@D)/registry.pins \
		--stage $(@D)/stage -I$(@D)
	$(GENERATED_CC) -c $< -o $@

$(GENERATED)/host: $(addprefix kernels/generated/,host.c engine.c int4.c) \
		$(GENERATED)/registry.o $(STATIC_LIBRARY)
	$(GENERATED_CC) $(CFLAGS) $(LDFLAGS) $^ $(CRYPTO_LIBS) $(SYSTEM_LIBS) -lm -o $@
