/*
 * Saves and restores this thread's floating-point settings: rounding, precision, traps and
 * flush-to-zero. Loading a library that gcc 12 linked with -ffast-math changes them. fegetenv() is
 * not used because it needs libm.
 */
#ifndef SDC_COMMON_LINKER_FLOAT_STATE_H
#define SDC_COMMON_LINKER_FLOAT_STATE_H

#include <stdint.h>

#ifdef __aarch64__

struct sdc_float_state {
	uint64_t fpcr;
};

static inline struct sdc_float_state sdc_float_state_get(void)
{
	struct sdc_float_state state = { 0 };

	__asm__ volatile("mrs %0, fpcr" : "=r"(state.fpcr));
	return state;
}

static inline void sdc_float_state_set(struct sdc_float_state state)
{
	__asm__ volatile("msr fpcr, %0" : : "r"(state.fpcr));
}

#else

struct sdc_float_state {
	uint32_t mxcsr;
	uint16_t x87;
};

static inline struct sdc_float_state sdc_float_state_get(void)
{
	struct sdc_float_state state = { 0 };

	__asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(state.mxcsr), "=m"(state.x87));
	return state;
}

static inline void sdc_float_state_set(struct sdc_float_state state)
{
	__asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(state.mxcsr), "m"(state.x87));
}

#endif

#endif
