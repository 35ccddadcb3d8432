/* Reads the data of a member whose header is known to be right, and so needs no parser. */
#ifndef SDC_RELEASE_ZIP_INFLATE_H
#define SDC_RELEASE_ZIP_INFLATE_H

#include <zlib.h>

#include "release/zip/layout.h"

struct sdc_inflater {
	const struct sdc_zip_member *member;
	const char *damage; /* why the last call gave EBADMSG, if the data was at fault */

	int fd;
	uint64_t offset, left; /* of the compressed bytes that have not been read */
	unsigned char *input;
	z_stream stream;
	bool started, ended;
	uint32_t crc;
};

/* Each returns 0 or an errno value. Close @inflater in every case. */
int sdc_inflater_open(struct sdc_inflater *inflater, int fd, const struct sdc_zip_member *member);

/* Gives exactly the next @size bytes of the member's file. */
int sdc_inflater_read(struct sdc_inflater *inflater, unsigned char *buffer, size_t size);

/* Checks that the data ends here, with no byte left over, and that its CRC is right. */
int sdc_inflater_finish(struct sdc_inflater *inflater);

void sdc_inflater_close(struct sdc_inflater *inflater);

#endif
