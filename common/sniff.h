/* Guesses a file's type from its first bytes, to explain why it is not the expected one. */
#ifndef SDC_COMMON_SNIFF_H
#define SDC_COMMON_SNIFF_H

#include "common/util.h"

#define SDC_SNIFF_SIZE 512

/*
 * Describes what a failed download or checkout leaves in place of a file: an empty file, an error
 * page or a Git LFS pointer. The text completes "it is ...". Returns NULL for anything else.
 */
const char *sdc_sniff_stand_in(const void *bytes, size_t size);

#define SDC_SAVED_HTTP "a download that was saved with its HTTP headers, as by `curl -i`"

/* Whether a file starts with a server's status line. */
bool sdc_sniff_http(const void *bytes, size_t size);

/* Whether a file is named as 7-Zip and zip name the parts of a split archive: .001 or .z01. */
bool sdc_is_split_name(const char *name);

#define SDC_SPLIT_PART \
	"one part of a split archive (join the parts first: .001 with `cat`, .z01 with `zip -s " \
	"0`)"

/* Describes common binary formats, such as "a zip archive". */
const char *sdc_sniff_format(const void *bytes, size_t size);

/* Either of those for an open file, or else "text" if it looks like it, or else NULL. */
const char *sdc_sniff_file(int fd, uint64_t size);

#endif
