/* What a probe has printed, cut to fit a message. The cause of a crash is mostly at the start. */
#ifndef SDC_RUNTIME_EXCERPT_H
#define SDC_RUNTIME_EXCERPT_H

#include <stdbool.h>
#include <stddef.h>

/* Start it as { 0 }. */
struct sdc_excerpt {
	char start[420], end[120];
	bool cut; /* something between them is missing */
	char last;
};

/* Each run of spaces and control characters becomes one space. */
void sdc_excerpt_add(struct sdc_excerpt *printed, const char *bytes, size_t size);

struct sdc_excerpt_text {
	char text[sizeof(struct sdc_excerpt) + 8];
};

struct sdc_excerpt_text sdc_excerpt_text(const struct sdc_excerpt *printed);

#endif
