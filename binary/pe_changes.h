/* How a Windows binary differs from an older file, of which only the size and hash are known. */
#ifndef SDC_BINARY_PE_CHANGES_H
#define SDC_BINARY_PE_CHANGES_H

#include "common/digest.h"

/* All zero for a file of another format. */
struct sdc_pe_changes {
	bool truncated;
	bool signed_later; /* it differs only by an Authenticode signature */
	uint64_t build_id; /* or 0 */
};

typedef struct sdc_pe_changes sdc_pe_change_finder(
	int fd, uint64_t size, const struct sdc_digest *sha256, uint64_t old_size);

sdc_pe_change_finder sdc_pe_find_changes;

#endif
