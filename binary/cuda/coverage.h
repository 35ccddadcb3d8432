/* Which device code runs on which machine, and which kernels only trap there. */
#ifndef SDC_BINARY_CUDA_COVERAGE_H
#define SDC_BINARY_CUDA_COVERAGE_H

#include "binary/cuda/code.h"

/* Stands for any device newer than all that exist, which only plain PTX serves. */
#define SDC_FUTURE_DEVICE 990

struct sdc_card {
	unsigned capability;
	const char *generation, *cards;
};

/* By rising capability, ending in SDC_FUTURE_DEVICE and then an entry of zeros. */
extern const struct sdc_card sdc_cards[];

struct sdc_devices {
	unsigned items[32];
	size_t count;
};

/* The capabilities that a host accepts for @target: its own, and those of sdc_cards that run it. */
struct sdc_devices sdc_devices_of(struct sdc_target target);

struct sdc_machine {
	unsigned capability;
	unsigned cuda; /* the driver's CUDA version; 0 for one that is new enough */
};

/*
 * The runtime registers every linked module, so each must run. Bare and embedded modules are ones
 * that a backend chooses among, often one for each target; this finds a kernel's others by name.
 */
struct sdc_atlas {
	const struct sdc_code *code;
	struct sdc_sighting {
		uint64_t key;
		const struct sdc_module *module;
	} * loose; /* by rising key */
	size_t count;
};

/* @code must outlive @atlas, unchanged. Free @atlas in every case. */
enum sidecar_status sdc_atlas_make(
	const struct sdc_code *code, struct sdc_atlas *atlas, struct sdc_report *report);
void sdc_atlas_free(struct sdc_atlas *atlas);

/* The image that the driver would load: the nearest cubin, else the nearest PTX. Or NULL. */
const struct sdc_image *sdc_module_choose(
	const struct sdc_module *module, struct sdc_machine machine);

/*
 * Whether @machine has no code for the kernel @key of @image, in @module or in one that can stand
 * in for it. A kernel that was built only for lower targets than the one loaded is not wanted.
 */
bool sdc_kernel_is_absent(const struct sdc_atlas *atlas, const struct sdc_module *module,
	const struct sdc_image *image, uint64_t key, struct sdc_machine machine);

/*
 * An image in which the kernel that traps in @image has a real body: the nearest that is not for
 * a lower capability if there is one, else a lower one. NULL for a stub, which traps everywhere.
 */
const struct sdc_image *sdc_real_body(const struct sdc_atlas *atlas,
	const struct sdc_module *module, const struct sdc_image *image, uint64_t key);

/*
 * Whether @kernel of @image, which @machine loads, traps there though it works on a higher target.
 */
bool sdc_kernel_is_lost(const struct sdc_atlas *atlas, const struct sdc_module *module,
	const struct sdc_image *image, const struct sdc_kernel *kernel, struct sdc_machine machine);

enum sdc_fit {
	SDC_FIT_IGNORED, /* it has no kernel, or other modules stand in for it */
	SDC_FIT_NATIVE,
	SDC_FIT_PTX,
	SDC_FIT_MISSING,
	SDC_FIT_TOO_NEW, /* for the driver */
	SDC_FIT_UNKNOWN,
	SDC_FITS
};

enum sdc_fit sdc_module_fit(
	const struct sdc_atlas *atlas, const struct sdc_module *module, struct sdc_machine machine);

struct sdc_coverage {
	size_t modules[SDC_FITS];
	size_t traps; /* kernels that are lost to a trap */
	size_t absent; /* kernels that are left out of an image that is loaded */
	unsigned driver; /* the CUDA version that all the modules for this device need */
};

struct sdc_coverage sdc_coverage_of(const struct sdc_atlas *atlas, struct sdc_machine machine);

#endif
