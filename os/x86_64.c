/* The x86-64 levels, with the features that the psABI lists for each. */
#include "os/os.h"

#ifdef __x86_64__

#include <cpuid.h>

/* Where a feature's bits are: a register of a CPUID leaf, or the state that the kernel saves. */
enum word { LEAF_1_ECX, LEAF_7_EBX, EXTENDED_1_ECX, XCR0, WORD_COUNT };

#define XCR0_AVX_STATE 0x06U
#define XCR0_AVX512_STATE 0xe0U

/* In each level, the best-known feature comes first, because messages name the first missing one.
 */
static const struct feature {
	char name[36];
	unsigned level;
	enum word word;
	unsigned bits;
} features[] = {
	{ "SSE4.2", 2, LEAF_1_ECX, bit_SSE4_2 },
	{ "SSE4.1", 2, LEAF_1_ECX, bit_SSE4_1 },
	{ "SSSE3", 2, LEAF_1_ECX, bit_SSSE3 },
	{ "SSE3", 2, LEAF_1_ECX, bit_SSE3 },
	{ "POPCNT", 2, LEAF_1_ECX, bit_POPCNT },
	{ "CMPXCHG16B", 2, LEAF_1_ECX, bit_CMPXCHG16B },
	{ "LAHF/SAHF", 2, EXTENDED_1_ECX, bit_LAHF_LM },
	{ "AVX2", 3, LEAF_7_EBX, bit_AVX2 },
	{ "AVX", 3, LEAF_1_ECX, bit_AVX },
	{ "FMA", 3, LEAF_1_ECX, bit_FMA },
	{ "F16C", 3, LEAF_1_ECX, bit_F16C },
	{ "BMI1", 3, LEAF_7_EBX, bit_BMI },
	{ "BMI2", 3, LEAF_7_EBX, bit_BMI2 },
	{ "LZCNT", 3, EXTENDED_1_ECX, bit_LZCNT },
	{ "MOVBE", 3, LEAF_1_ECX, bit_MOVBE },
	{ "the kernel's support for AVX", 3, XCR0, XCR0_AVX_STATE },
	{ "AVX-512", 4, LEAF_7_EBX, bit_AVX512F },
	{ "AVX512BW", 4, LEAF_7_EBX, bit_AVX512BW },
	{ "AVX512CD", 4, LEAF_7_EBX, bit_AVX512CD },
	{ "AVX512DQ", 4, LEAF_7_EBX, bit_AVX512DQ },
	{ "AVX512VL", 4, LEAF_7_EBX, bit_AVX512VL },
	{ "the kernel's support for AVX-512", 4, XCR0, XCR0_AVX512_STATE },
};

/* A leaf that the CPU lacks leaves its word 0. XGETBV is an illegal instruction without OSXSAVE. */
static void read_words(unsigned words[WORD_COUNT])
{
	unsigned eax, ebx, ecx, edx;

	__get_cpuid(1, &eax, &ebx, &words[LEAF_1_ECX], &edx);
	__get_cpuid_count(7, 0, &eax, &words[LEAF_7_EBX], &ecx, &edx);
	__get_cpuid(0x80000001, &eax, &ebx, &words[EXTENDED_1_ECX], &edx);
	if (words[LEAF_1_ECX] & bit_OSXSAVE)
		__asm__ volatile("xgetbv" : "=a"(words[XCR0]), "=d"(edx) : "c"(0));
}

const char *sdc_os_cpu_missing_feature(unsigned level)
{
	unsigned words[WORD_COUNT] = { 0 };

	if (level < 2)
		return NULL;
	read_words(words);
	for (size_t i = 0; i < sizeof(features) / sizeof(*features); i++) {
		const struct feature *feature = &features[i];

		if (feature->level <= level &&
			(words[feature->word] & feature->bits) != feature->bits)
			return feature->name;
	}
	return NULL;
}

/* The family, model and stepping, and every word of features that selects other code. */
struct sdc_os_text sdc_os_cpu_identity(void)
{
	unsigned words[WORD_COUNT] = { 0 }, model = 0, more[3] = { 0 }, unused;
	struct sdc_os_text identity;

	read_words(words);
	__get_cpuid(1, &model, &unused, &unused, &unused);
	__get_cpuid_count(7, 0, &unused, &unused, &more[0], &more[1]);
	__get_cpuid_count(7, 1, &more[2], &unused, &unused, &unused);
	snprintf(identity.text, sizeof(identity.text), "%x %x %x %x %x %x %x %x", model,
		words[LEAF_1_ECX], words[LEAF_7_EBX], words[EXTENDED_1_ECX], words[XCR0], more[0],
		more[1], more[2]);
	return identity;
}

bool sdc_os_cpu_is_intel(void)
{
	unsigned vendor = 0;

	return __get_cpuid_max(0, &vendor) > 0 && vendor == signature_INTEL_ebx;
}

const char *sdc_os_cpu_description(void)
{
	if (sdc_os_cpu_missing_feature(2))
		return "x86-64";
	if (sdc_os_cpu_missing_feature(3))
		return "x86-64-v2";
	return sdc_os_cpu_missing_feature(4) ? "x86-64-v3" : "x86-64-v4";
}

#endif
