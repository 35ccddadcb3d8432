# Builds the extension module into stage/, beside its smoke test. docs/python.md has the next steps.

PYTHON ?= python3
NVCC ?= nvcc
TARGETS ?= -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'

ask = $(shell $(PYTHON) -c 'import importlib.util, sysconfig; print($(1))')
TORCH := $(call ask,importlib.util.find_spec("torch").submodule_search_locations[0])
HEADERS := $(call ask,sysconfig.get_path("include"))
MODULE := stage/_rowops$(call ask,sysconfig.get_config_var("EXT_SUFFIX"))
FLAGS := -std=c++17 -O2 -Xcompiler -fPIC,-fvisibility=hidden

all: $(MODULE) stage/smoke.py

# The module has no RPATH: gpu_sidecar finds PyTorch's and NVIDIA's libraries in their wheels.
$(MODULE): extension.o rmsnorm.o | stage
	$(NVCC) -shared --cudart shared $(TARGETS) $^ -L'$(TORCH)/lib' \
		-lc10 -lc10_cuda -ltorch_cpu -ltorch_python -o $@

extension.o: extension.cpp rmsnorm.h
	$(NVCC) $(FLAGS) -isystem '$(TORCH)/include' -isystem '$(HEADERS)' -c $< -o $@

rmsnorm.o: rmsnorm.cu rmsnorm.h
	$(NVCC) $(FLAGS) $(TARGETS) -c $< -o $@

stage/smoke.py: smoke.py | stage
	cp $< $@

stage:
	mkdir $@
