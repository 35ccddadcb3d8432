/* Build scripts, which are read and never run. */
#include "verify/contract/shell/script.h"

#include "tests/fuzz/fuzz.h"

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	/* Many inputs loop for ever, and would each take a second to reach the usual limit. */
	struct sdc_build build = { .output = "libb.so", .work_limit = 64 * KIB };

	REQUIRE(sdc_script_read(fuzz_file(data, size)->path, &build, report) == SIDECAR_OK);
	/* What is not known is never passed over in silence. */
	REQUIRE(!build.unbounded || build.unresolved_count > 0);
	for (size_t i = 0; i < build.targets.count; i++) {
		struct sdc_targets again;

		REQUIRE(sdc_targets_parse(sdc_target_name(build.targets.items[i]).text, &again));
	}
	if (build.targets.count > 0)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_CONTRACT_VIOLATED, NULL, "it builds no target");
}
