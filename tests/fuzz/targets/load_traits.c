/* A library's segments, notes, relocations, constructors and string constants. */
#include "binary/tools/load_traits.h"

#include "tests/fuzz/fuzz.h"
#include "verify/audit/nvidia.h"

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	const int fd = fuzz_file(data, size)->fd;
	struct sdc_companions companions = { 0 };
	struct sdc_load_traits traits;
	int error = sdc_load_traits_read(fd, size, &traits);

	REQUIRE(error == 0 || error == ENOEXEC || error == EBADMSG);
	REQUIRE(traits.cpu_level <= 4 && traits.page_size <= traits.mappable_page_size);
	REQUIRE(sdc_companions_add(&companions, "libcudnn_graph.so.9", NULL, fd, size) == 0);
	REQUIRE(companions.count > 0);
	return error ? sdc_fail(report, SIDECAR_UNREADABLE_INPUT, NULL, "damaged") : SIDECAR_OK;
}
