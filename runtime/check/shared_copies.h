/*
 * SIDECAR_SHARE_COPIES: finds the sealed copies that this user's other processes have made. Nothing
 * here is trusted or required. The caller checks the bytes of each copy that it is given, and makes
 * its own where none was found.
 */
#ifndef SDC_RUNTIME_CHECK_SHARED_COPIES_H
#define SDC_RUNTIME_CHECK_SHARED_COPIES_H

#include "runtime/check/sealed_copies.h"
#include "runtime/monitor.h"

/* Initialize it to { 0 }, and always call sdc_sharing_end(). */
struct sdc_sharing {
	const char *folder; /* NULL if this process does not share */
	int fd;
	unsigned takers; /* how many processes are checking these copies at once; 0 for a maker */
};

/*
 * Puts other processes' copies into @copies, each sealed and of the right size. If another process
 * is making them, it waits for a limited time. If some are still missing, other processes wait for
 * this one until sdc_sharing_offer().
 */
void sdc_sharing_take(
	struct sdc_sharing *sharing, struct sdc_copies *copies, struct sdc_monitor *monitor);

/* Lets others find @copies, if they are @verified and sealed, until sdc_sharing_end(). */
void sdc_sharing_offer(
	const struct sdc_sharing *sharing, const struct sdc_copies *copies, bool verified);

void sdc_sharing_end(struct sdc_sharing *sharing);

#endif
