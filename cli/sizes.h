/* Sizes as people read them. */
#ifndef SDC_CLI_SIZES_H
#define SDC_CLI_SIZES_H

#include <stdint.h>
#include <stdio.h>

struct sdc_size_text {
	char text[32];
};

/* Such as "312 B", "4.1 kB" or "94.6 MB". */
static inline struct sdc_size_text sdc_size_text(uint64_t bytes)
{
	struct sdc_size_text size;

	if (bytes < 1000)
		snprintf(size.text, sizeof(size.text), "%u B", (unsigned)bytes);
	else if (bytes < 999950)
		snprintf(size.text, sizeof(size.text), "%.1f kB", (double)bytes / 1e3);
	else
		snprintf(size.text, sizeof(size.text), "%.1f MB", (double)bytes / 1e6);
	return size;
}

#endif
