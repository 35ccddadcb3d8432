/* The clock, and what the system says about itself. */
#include "os/windows/system.h"

/* GetVersionEx() gives whatever version the host's manifest claims to support. */
NTSYSAPI LONG NTAPI RtlGetVersion(OSVERSIONINFOW *version);

int64_t sdc_os_now_us(void)
{
	LARGE_INTEGER ticks, rate;

	QueryPerformanceCounter(&ticks);
	QueryPerformanceFrequency(&rate);
	return ticks.QuadPart / rate.QuadPart * 1000000 +
		ticks.QuadPart % rate.QuadPart * 1000000 / rate.QuadPart;
}

void sdc_os_wall_clock(struct timespec *now)
{
	*now = (struct timespec){ .tv_sec = time(NULL) };
}

void sdc_os_sleep_ms(int ms)
{
	Sleep((DWORD)max(ms, 0));
}

void *sdc_os_allocate_aligned(size_t alignment, size_t size)
{
	(void)alignment;
	return malloc(size);
}

/* A process with threads in several groups of processors has no mask. */
unsigned sdc_os_core_count(void)
{
	DWORD_PTR allowed = 0, all;
	unsigned count = 0;

	/* Counted by hand, because the compiler's popcount would make a host's DLL need libgcc. */
	if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all)) {
		for (; allowed; allowed >>= 1)
			count += allowed & 1;
	}
	return count ? count : max(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

struct sdc_os_text sdc_os_kernel_version(void)
{
	OSVERSIONINFOW version = { .dwOSVersionInfoSize = sizeof(version) };
	struct sdc_os_text text;

	RtlGetVersion(&version);
	snprintf(text.text, sizeof(text.text), "%lu.%lu.%lu", version.dwMajorVersion,
		version.dwMinorVersion, version.dwBuildNumber);
	return text;
}

/* Each program brings its own. */
struct sdc_os_text sdc_os_c_library_version(void)
{
	return (struct sdc_os_text){ "" };
}
