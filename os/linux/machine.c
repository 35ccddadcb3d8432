/* The clock, random numbers, and what the system says about itself. */
#include <fnmatch.h>
#include <gnu/libc-version.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "os/linux/result.h"
#include "os/os.h"

int64_t sdc_os_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void sdc_os_wall_clock(struct timespec *now)
{
	clock_gettime(CLOCK_REALTIME, now);
}

void sdc_os_sleep_ms(int ms)
{
	poll(NULL, 0, ms);
}

int sdc_os_random(void *bytes, size_t size)
{
	return error_of(getentropy(bytes, size));
}

void *sdc_os_allocate_aligned(size_t alignment, size_t size)
{
	return aligned_alloc(alignment, size);
}

static struct sdc_os_text copy_of(const char *text)
{
	struct sdc_os_text copy;

	snprintf(copy.text, sizeof(copy.text), "%s", text);
	return copy;
}

struct sdc_os_text sdc_os_error_text(int error)
{
	char buffer[sizeof(struct sdc_os_text)];

	return copy_of(strerror_r(error, buffer, sizeof(buffer)));
}

struct sdc_os_text sdc_os_signal_text(int signal)
{
	return copy_of(strsignal(signal));
}

struct sdc_os_text sdc_os_kernel_version(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return copy_of(system.release);
}

struct sdc_os_text sdc_os_c_library_version(void)
{
	return copy_of(gnu_get_libc_version());
}

bool sdc_os_pattern_matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, 0) == 0;
}
