/* Receipts. One that is accepted must be written and read back without a change. */
#include "verify/qualify/receipt.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

static enum sidecar_status rewrite(
	const void *data, size_t size, struct sdc_text *out, struct sdc_report *report)
{
	struct sdc_receipt receipt = { 0 };
	enum sidecar_status status = sdc_receipt_parse(data, size, "input", &receipt, report);

	if (status == SIDECAR_OK) {
		for (size_t i = 0; i < receipt.result_count; i++)
			REQUIRE(sdc_receipt_result(&receipt, receipt.results[i].name) ==
				&receipt.results[i]);
		sdc_receipt_write(&receipt, out);
		REQUIRE(!out->failed);
	}
	sdc_receipt_free(&receipt);
	return status;
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	struct sdc_text first = { 0 }, second = { 0 };
	enum sidecar_status status = rewrite(data, size, &first, report);

	if (status == SIDECAR_OK) {
		REQUIRE(rewrite(first.data, first.length, &second, report) == SIDECAR_OK);
		REQUIRE(strcmp(first.data, second.data) == 0);
	}
	sdc_text_free(&second);
	sdc_text_free(&first);
	return status;
}
