/* The x86-64 levels are those of the psABI, told by the features that compilers use most. */
#include "os/os.h"

#ifdef __aarch64__

#include <sys/auxv.h>

const char *sdc_os_cpu_description(void)
{
	unsigned long features = getauxval(AT_HWCAP);

	if (features & HWCAP_SVE)
		return "AArch64 with SVE";
	return features & HWCAP_ASIMDDP ? "AArch64 with dot products, without SVE"
					: "AArch64, without dot products or SVE";
}

#else

const char *sdc_os_cpu_description(void)
{
	__builtin_cpu_init();
	if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
		return "x86-64, without SSE4.2";
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
		!__builtin_cpu_supports("bmi2"))
		return "x86-64-v2, without AVX2";
	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
		!__builtin_cpu_supports("avx512vl"))
		return "x86-64-v3, without AVX-512";
	return "x86-64-v4";
}

#endif
