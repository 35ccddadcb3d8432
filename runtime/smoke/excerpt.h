/* Keeps the start and the end of what a probe prints, short enough for a message. */
#ifndef SDC_RUNTIME_SMOKE_EXCERPT_H
#define SDC_RUNTIME_SMOKE_EXCERPT_H

#include <stdbool.h>
#include <stddef.h>

/* Initialize it to { 0 }. */
struct sdc_excerpt {
	char start[420], end[120];
	bool cut; /* text between the two was dropped */
	char last;
};

/* Each run of spaces and control characters becomes one space. */
void sdc_excerpt_add(struct sdc_excerpt *printed, const char *bytes, size_t size);

struct sdc_excerpt_text {
	char text[sizeof(struct sdc_excerpt) + 8];
};

struct sdc_excerpt_text sdc_excerpt_text(const struct sdc_excerpt *printed);

#endif
