/* Writes the rows of a new registry for a package that Python programs use. */
#include "pack/draft.h"

#define TEST_FILE "smoke.py"

bool sdc_draft_is_for_python(const struct sdc_draft *draft)
{
	return draft->module || (!draft->smoke[0] && sdc_stage_find(&draft->stage, TEST_FILE));
}

enum sidecar_status sdc_draft_add_python(struct sdc_draft *draft)
{
	if (draft->module) {
		sdc_draft_add_row(draft, "SIDECAR_HOST_SYMBOL", "Py*");
		sdc_draft_add_row(draft, "SIDECAR_HOST_SYMBOL", "_Py*");
	}
	sdc_draft_add_row(draft, "SIDECAR_PYTHON", TEST_FILE);
	sdc_text_printf(&draft->text, "\tSIDECAR_SMOKE(\"smoke\", \"smoke_reference\", 1e-4),\n");
	if (!draft->module)
		return SIDECAR_OK;
	return sdc_smoke_stub_make_python(
		&draft->stub, draft->module, draft->request->pin.stage, TEST_FILE, draft->report);
}
