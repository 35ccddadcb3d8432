/* The probe's end of the channel, and the answers that report a failure. */
#include "runtime/probe/probe.h"

int sdc_probe_channel, sdc_probe_attached_fd;

void sdc_refuse(struct sdc_message *answer, enum sidecar_status status, const char *format, ...)
{
	struct sdc_finding_part cause, fix;
	va_list arguments;

	va_start(arguments, format);
	sdc_format_finding(&cause, &fix, format, arguments);
	va_end(arguments);
	answer->status = status;
	snprintf(answer->text, sizeof(answer->text), "%s", cause.text);
	snprintf(answer->fix, sizeof(answer->fix), "%.*s", (int)sizeof(answer->fix) - 1, fix.text);
}

void sdc_refuse_memory(struct sdc_message *answer)
{
	sdc_refuse(answer, SIDECAR_OUT_OF_MEMORY, "the probe is out of memory" SDC_FIX "free some");
}
