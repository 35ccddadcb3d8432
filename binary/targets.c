/* CUDA targets, with the compatibility rules of NVIDIA's CUDA programming guide. */
#include "binary/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define SEPARATORS " ,"

/* Returns the text after the target, or NULL. */
static const char *parse_target(const char *text, struct sdc_target *target)
{
	size_t digits;

	*target = (struct sdc_target){ .ptx = sdc_starts_with(text, "compute_") };
	if (!target->ptx && !sdc_starts_with(text, "sm_"))
		return NULL;
	text = strchr(text, '_') + 1;
	digits = strspn(text, SDC_DIGITS);
	if (digits < 2 || digits > 3 || text[0] == '0')
		return NULL;
	target->capability = (unsigned)strtoul(text, NULL, 10);
	text += digits;
	if ((*text == 'a' && target->capability >= 90) ||
		(*text == 'f' && target->capability >= SDC_MIN_FAMILY_CAPABILITY))
		target->suffix = *text++;
	return *text == '\0' || strchr(SEPARATORS, *text) ? text : NULL;
}

bool sdc_targets_parse(const char *text, struct sdc_targets *targets)
{
	targets->count = 0;
	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		if (targets->count == ARRAY_LEN(targets->items))
			return false;
		text = parse_target(text, &targets->items[targets->count++]);
		if (!text)
			return false;
	}
	return targets->count > 0;
}

unsigned sdc_capability_parse(const char *text)
{
	const char *number = text + (sdc_starts_with(text, "sm_") ? 3 : 0);
	size_t digits = strspn(number, SDC_DIGITS);
	unsigned capability = digits <= 4 ? (unsigned)strtoul(number, NULL, 10) : 0;
	const char *rest = number + digits;

	if (digits > 0 && rest[0] == '.' && strspn(rest + 1, SDC_DIGITS) == 1) {
		capability = 10 * capability + (unsigned)(rest[1] - '0');
		rest += 2;
	}
	return digits > 0 && !rest[0] && capability >= 30 && capability <= 999 ? capability : 0;
}

struct sdc_target_name sdc_target_name(struct sdc_target target)
{
	struct sdc_target_name name;

	snprintf(name.text, sizeof(name.text), "%s_%u%.1s", target.ptx ? "compute" : "sm",
		target.capability, &target.suffix);
	return name;
}

static unsigned sort_key(struct sdc_target target)
{
	return (target.ptx ? 1U << 30 : 0) + (target.capability << 8) +
		(unsigned char)target.suffix;
}

bool sdc_targets_add(struct sdc_targets *targets, struct sdc_target target)
{
	size_t at = 0;

	while (at < targets->count && sort_key(targets->items[at]) < sort_key(target))
		at++;
	if (at < targets->count && sdc_target_equal(targets->items[at], target))
		return true;
	if (targets->count == ARRAY_LEN(targets->items))
		return false;
	memmove(&targets->items[at + 1], &targets->items[at],
		(targets->count++ - at) * sizeof(target));
	targets->items[at] = target;
	return true;
}

struct sdc_target_list sdc_targets_list(const struct sdc_targets *targets)
{
	struct sdc_target_list list = { "" };

	for (size_t i = 0, used = 0; i < targets->count && used < sizeof(list.text); i++)
		used += (size_t)snprintf(list.text + used, sizeof(list.text) - used, "%s%s",
			i ? " " : "", sdc_target_name(targets->items[i]).text);
	return list;
}

/* 10.1 is what CUDA 12 called Thor, which CUDA 13 numbers 11.0. */
bool sdc_is_tegra(unsigned capability)
{
	return capability == 32 || capability == 53 || capability == 62 || capability == 72 ||
		capability == 87 || capability == 101 || capability == 110;
}

bool sdc_target_runs_on(struct sdc_target target, unsigned capability)
{
	if (capability < target.capability)
		return false;
	if (target.suffix == 'a')
		return capability == target.capability;
	/* The driver compiles plain PTX for any later device. */
	if (target.ptx && !target.suffix)
		return true;
	/* NVIDIA promises no binary compatibility to, from or between Tegra chips. */
	if (sdc_is_tegra(capability) || sdc_is_tegra(target.capability))
		return capability == target.capability;
	return capability / 10 == target.capability / 10;
}

bool sdc_targets_run_on(const struct sdc_targets *targets, unsigned capability)
{
	for (size_t i = 0; i < targets->count; i++) {
		if (sdc_target_runs_on(targets->items[i], capability))
			return true;
	}
	return false;
}

/* From NVIDIA's PTX manual; for 10.0 and 11.0, the Linux branch in the toolkit's release notes. */
static const struct {
	unsigned cuda, branch, ptx;
	unsigned newest; /* the highest capability that it introduced, or 0 */
} releases[] = {
	{ SDC_CUDA(9, 0), 384, 60, 70 },
	{ SDC_CUDA(9, 1), 387, 61, 72 },
	{ SDC_CUDA(9, 2), 396, 62, 0 },
	{ SDC_CUDA(10, 0), 410, 63, 75 },
	{ SDC_CUDA(10, 1), 418, 64, 0 },
	{ SDC_CUDA(10, 2), 440, 65, 0 },
	{ SDC_CUDA(11, 0), 450, 70, 80 },
	{ SDC_CUDA(11, 1), 455, 71, 86 },
	{ SDC_CUDA(11, 2), 460, 72, 0 },
	{ SDC_CUDA(11, 3), 465, 73, 0 },
	{ SDC_CUDA(11, 4), 470, 74, 87 },
	{ SDC_CUDA(11, 5), 495, 75, 0 },
	{ SDC_CUDA(11, 6), 510, 76, 0 },
	{ SDC_CUDA(11, 7), 515, 77, 0 },
	{ SDC_CUDA(11, 8), 520, 78, 90 },
	{ SDC_CUDA(12, 0), 525, 80, 0 },
	{ SDC_CUDA(12, 1), 530, 81, 0 },
	{ SDC_CUDA(12, 2), 535, 82, 0 },
	{ SDC_CUDA(12, 3), 545, 83, 0 },
	{ SDC_CUDA(12, 4), 550, 84, 0 },
	{ SDC_CUDA(12, 5), 555, 85, 0 },
	{ SDC_CUDA(12, 6), 560, 85, 0 },
	{ SDC_CUDA(12, 7), 565, 86, 101 },
	{ SDC_CUDA(12, 8), 570, 87, 120 },
	{ SDC_CUDA(12, 9), 575, 88, 121 },
	{ SDC_CUDA(13, 0), 580, 90, 0 },
	{ SDC_CUDA(13, 1), 590, 91, 0 },
	{ SDC_CUDA(13, 2), 595, 92, 0 },
	{ SDC_CUDA(13, 3), 610, 93, 0 },
	{ SDC_CUDA(13, 4), 615, 94, 0 },
	{ SDC_CUDA(13, 5), 620, 95, 0 },
};

unsigned sdc_cuda_for_ptx(unsigned major, unsigned minor)
{
	for (size_t i = 0; minor < 10 && i < ARRAY_LEN(releases); i++) {
		if (releases[i].ptx >= 10 * major + minor)
			return releases[i].cuda;
	}
	/*
	 * Beyond the table, assume that the two numbers stay in step: PTX 9.2 came with CUDA 13.2.
	 */
	return SDC_CUDA(major + 4, minor);
}

unsigned sdc_cuda_for_toolkit(unsigned toolkit)
{
	/* From CUDA 11 on, any driver of the same major version will do. */
	return toolkit >= SDC_CUDA(11, 0) ? toolkit - toolkit % 1000 : toolkit;
}

unsigned sdc_cuda_for_target(struct sdc_target target)
{
	/*
	 * These targets were introduced later than a higher capability, so the table cannot place
	 * them.
	 */
	if (target.capability == 107)
		return SDC_CUDA(13, 4);
	if (target.capability == 88 || target.capability == 110)
		return SDC_CUDA(13, 0);
	if (target.capability == 103 || target.suffix == 'f')
		return SDC_CUDA(12, 9);
	if (target.capability == 90 && target.suffix == 'a')
		return SDC_CUDA(12, 0);
	if (target.capability < releases[0].newest)
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(releases); i++) {
		if (releases[i].newest >= target.capability)
			return releases[i].cuda;
	}
	return SDC_CUDA(13, 0);
}

unsigned sdc_cuda_of_soname(const char *soname)
{
	/* cuFFT, cuRAND, cuSOLVER, cuSPARSE and cuDNN are numbered independently of CUDA. */
	static const char stems[][18] = { "libcudart.so.", "libcublas.so.", "libcublasLt.so.",
		"libnvrtc.so.", "libnvJitLink.so.", "libcupti.so.", "libnppc.so." };
	/* The major version is the first two digits: cudart64_110.dll, nvrtc64_120_0.dll. */
	static const char dll_stems[][14] = { "cudart64_1", "cublas64_1", "cublasLt64_1",
		"nvrtc64_1", "nvJitLink_1", "nppc64_1" };

	for (size_t i = 0; i < ARRAY_LEN(stems); i++) {
		const size_t length = strlen(stems[i]);

		/* CUPTI's files are numbered by year, as in libcupti.so.2026.1.0. */
		if (sdc_starts_with(soname, stems[i]) && strspn(soname + length, SDC_DIGITS) <= 2)
			return SDC_CUDA((unsigned)strtoul(soname + length, NULL, 10), 0);
	}
	for (size_t i = 0; i < ARRAY_LEN(dll_stems); i++) {
		const size_t length = strlen(dll_stems[i]);

		if (strncasecmp(soname, dll_stems[i], length) == 0 &&
			strspn(soname + length, SDC_DIGITS) > 0)
			return SDC_CUDA(10 + (unsigned)(soname[length] - '0'), 0);
	}
	return 0;
}

bool sdc_library_uses_gpu(const char *name)
{
	/* Not the runtime, the compilers or CUPTI, which a program for the CPU can use too. */
	static const char stems[][10] = { "cuda.so", "nvcuda.", "cublas", "cudnn", "cudss", "cufft",
		"curand", "cusolver", "cusparse", "cutensor", "nccl", "nppc", "nppi", "npps",
		"nvinfer", "nvjpeg" };

	name += sdc_starts_with(name, "lib") ? 3 : 0;
	for (size_t i = 0; i < ARRAY_LEN(stems); i++) {
		if (strncasecmp(name, stems[i], strlen(stems[i])) == 0)
			return true;
	}
	return false;
}

bool sdc_is_driver_function(const char *symbol)
{
	return sdc_starts_with(symbol, "cu") && symbol[2] >= 'A' && symbol[2] <= 'Z';
}

unsigned sdc_cuda_oldest_capability(unsigned cuda)
{
	if (cuda >= SDC_CUDA(13, 0))
		return 75;
	return cuda >= SDC_CUDA(12, 0) ? 50 : 0;
}

static bool starts_word(const char *variant, const char *at)
{
	return at == variant || !strchr(SDC_LETTERS, at[-1]);
}

/* The first word from @at on that begins with @start and does not follow "no"; or NULL. */
static const char *find_word(const char *variant, const char *at, const char *start)
{
	for (; (at = strcasestr(at, start)); at++) {
		const bool negated = at - variant >= 3 && strchr("-_.", at[-1]) &&
			strncasecmp(at - 3, "no", 2) == 0 && starts_word(variant, at - 3);

		if (starts_word(variant, at) && !negated)
			break;
	}
	return at;
}

unsigned sdc_cuda_major_of_variant(const char *variant)
{
	for (const char *at = variant; (at = find_word(variant, at, "cu")); at += 2) {
		const char *number = at + (strncasecmp(at, "cuda", 4) == 0 ? 4 : 2);

		number += *number == '-' || *number == '_';
		if (number[0] == '1' && strspn(number, SDC_DIGITS) >= 2)
			return 10 + (unsigned)(number[1] - '0');
	}
	return 0;
}

bool sdc_variant_names(const char *variant, const char *word)
{
	for (const char *at = variant; (at = find_word(variant, at, word)); at++) {
		const char next = at[strlen(word)];

		/* "cudagraphs" names CUDA, but "hipster" does not name HIP. */
		if (!next || !strchr(SDC_LETTERS, next) || strcmp(word, "cuda") == 0)
			return true;
	}
	return false;
}

unsigned sdc_driver_branch(unsigned cuda)
{
	for (size_t i = 0; i < ARRAY_LEN(releases); i++) {
		if (releases[i].cuda >= cuda)
			return releases[i].branch;
	}
	return 0;
}

unsigned sdc_driver_cuda(unsigned branch)
{
	for (size_t i = ARRAY_LEN(releases); i-- > 0;) {
		if (releases[i].branch <= branch)
			return releases[i].cuda;
	}
	return 0;
}

bool sdc_driver_is_unlisted(unsigned branch)
{
	/* NVIDIA numbers its branches in steps of at least 5. */
	return branch >= releases[ARRAY_LEN(releases) - 1].branch + 5;
}
