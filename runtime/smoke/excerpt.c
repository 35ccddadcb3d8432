#include "runtime/smoke/excerpt.h"

#include <stdio.h>
#include <string.h>

void sdc_excerpt_add(struct sdc_excerpt *printed, const char *bytes, size_t size)
{
	size_t start = strlen(printed->start), end = strlen(printed->end);

	for (size_t i = 0; i < size; i++) {
		char byte = (char)((unsigned char)bytes[i] < ' ' ? ' ' : bytes[i]);

		if (byte == ' ' && (printed->last == ' ' || start == 0))
			continue;
		printed->last = byte;
		if (start < sizeof(printed->start) - 1) {
			printed->start[start++] = byte;
			continue;
		}
		if (end == sizeof(printed->end) - 1) {
			memmove(printed->end, printed->end + 1, --end);
			printed->cut = true;
		}
		printed->end[end++] = byte;
	}
}

struct sdc_excerpt_text sdc_excerpt_text(const struct sdc_excerpt *printed)
{
	struct sdc_excerpt_text whole;

	snprintf(whole.text, sizeof(whole.text), "%s%s%s", printed->start,
		printed->cut ? " ... " : "", printed->end);
	if (printed->last == ' ')
		whole.text[strlen(whole.text) - 1] = '\0';
	return whole;
}
