/* Reports a broken rule, unless the registry waives it. */
#include "verify/audit/rules.h"

#include <stdarg.h>
#include <string.h>

#include "registry/fields.h"

bool sdc_name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || sdc_os_pattern_matches(pattern, name);
}

const struct sidecar_record *sdc_use_waiver(
	struct sdc_auditor *auditor, enum sdc_rule rule, const char *name)
{
	SDC_EACH_ROW (row, auditor->registry, SIDECAR_ROW_WAIVE) {
		if (strcmp(sdc_row_waived_rule(row), sdc_rule_name(rule)) == 0 &&
			sdc_name_matches(sdc_row_waived_name(row), name)) {
			auditor->waiver_used[row - auditor->registry->records] = true;
			return row;
		}
	}
	return NULL;
}

bool sdc_rule_report(struct sdc_auditor *auditor, enum sdc_level level, enum sdc_rule rule,
	const char *name, const char *file, const char *format, ...)
{
	enum sidecar_status status =
		rule == SDC_RULE_UNREADABLE ? SIDECAR_UNREADABLE_INPUT : SIDECAR_CONTRACT_VIOLATED;
	const struct sidecar_record *waiver = sdc_use_waiver(auditor, rule, name);
	bool fits = strlen(name) < SIDECAR_TEXT_SIZE;
	struct sdc_finding_part cause, fix;
	va_list arguments;

	if (waiver) {
		sdc_note(auditor->report, file, "the rule \"%s\" is waived for %.300s: %s",
			sdc_rule_name(rule), name, sdc_row_waiver_reason(waiver));
		return false;
	}
	va_start(arguments, format);
	sdc_format_finding(&cause, &fix, format, arguments);
	va_end(arguments);
	sdc_report_add(auditor->report, level, status, file,
		"%s" SDC_FIX "%s, or add SIDECAR_WAIVE(\"%s\", \"%.*s%s\", \"why\")", cause.text,
		fix.text, sdc_rule_name(rule), SIDECAR_TEXT_SIZE - (fits ? 1 : 2), name,
		fits ? "" : "*");
	if (level == SDC_ERROR)
		auditor->status = sdc_worse(auditor->status, status);
	return true;
}
