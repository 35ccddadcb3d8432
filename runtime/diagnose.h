/* Says why a file is not the pinned one. It only words a refusal, and never decides one. */
#ifndef SDC_RUNTIME_DIAGNOSE_H
#define SDC_RUNTIME_DIAGNOSE_H

#include "registry/registry.h"

/* Follows the file's name in a message. "" where nothing can be told. */
struct sdc_cause {
	char text[400];
};

/* The first 8 bytes of the build ID in @file's row, or 0. */
static inline uint64_t sdc_pinned_build_id(const struct sdc_file *file)
{
	return file->row->number[file->library ? 3 : 2];
}

/* @fd, or -1, has the @size bytes that stand in @file's place. Another size always has a cause. */
struct sdc_cause sdc_diagnose(const struct sdc_file *file, int fd, uint64_t size);

/* Whether these bytes are what an extractor or Git writes for the link @name: its target. */
bool sdc_is_link_text(const char *name, const char *bytes, uint64_t size);

#endif
