/* What a probe has printed, cut to fit a message. The cause of a crash is mostly at the start. */
#ifndef SDC_PRINTED_H
#define SDC_PRINTED_H

#include <stdbool.h>
#include <stddef.h>

/* Start it as { 0 }. */
struct sdc_printed {
	char start[420], end[120];
	bool cut; /* something between them is missing */
	char last;
};

/* Each run of spaces and control characters becomes one space. */
void sdc_printed_add(struct sdc_printed *printed, const char *bytes, size_t size);

struct sdc_printed_text {
	char text[sizeof(struct sdc_printed) + 8];
};

struct sdc_printed_text sdc_printed_text(const struct sdc_printed *printed);

#endif
