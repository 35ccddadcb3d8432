/* libFuzzer's entry point, and the checks that hold for every parser. */
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

SIDECAR_DECLARE(fuzzed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_printable(
	void *context, enum sdc_level level, const struct sidecar_error *finding)
{
	char safe[4 * sizeof(finding->message)];

	(void)context;
	(void)level;
	sdc_printable(safe, sizeof(safe), finding->message);
	REQUIRE(safe[0] && strcmp(safe, finding->message) == 0);
}

enum sidecar_status fuzz_checked(const uint8_t *data, size_t size)
{
	struct sdc_report report = { .listener = require_printable };
	enum sidecar_status status = fuzz(data, size, &report);

	REQUIRE((status == SIDECAR_OK) == (report.errors == 0));
	return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_checked(data, size);
	return 0;
}

const struct fuzz_file *fuzz_file(const uint8_t *data, size_t size)
{
	static struct fuzz_file file = { .fd = -1 };

	if (file.fd < 0) {
		file.fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	}
	REQUIRE(ftruncate(file.fd, (off_t)size) == 0 &&
		sdc_os_write_at(file.fd, data, size, 0) == 0);
	return &file;
}

const struct sdc_registry *fuzz_package(void)
{
	static struct sdc_registry registry;
	struct sdc_report report = SDC_REPORT_INIT;

	REQUIRE(registry.records || sdc_registry_parse(fuzzed, &registry, &report) == SIDECAR_OK);
	return &registry;
}
