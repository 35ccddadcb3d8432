/*
 * Reads some members of a zip that is costly to read, such as one on a server. Nothing in the zip
 * is trusted: the registry's sizes limit every read and write.
 */
#ifndef SDC_RELEASE_ZIP_REMOTE_H
#define SDC_RELEASE_ZIP_REMOTE_H

#include "registry/registry.h"

struct sdc_remote_zip {
	const char *name; /* for messages */
	uint64_t size;
	struct sdc_report *report;

	/*
	 * Reads from 1 to *size bytes at @offset, and sets *size to their number; or reports why
	 * not. The bytes up to @until will probably be read next. It is never asked for any past
	 * that.
	 */
	enum sidecar_status (*read)(
		void *context, void *bytes, size_t *size, uint64_t offset, uint64_t until);
	void *context;

	bool is_source; /* someone else's archive, in which names mean nothing */
	unsigned threads; /* for inflating, hashing and writing one file; 0 is as 1 */
	bool strict; /* as for sdc_inflater_open() */
};

/* The most that is read or saved of a source as a whole. */
#define SDC_SOURCE_LIMIT (8192 * (uint64_t)MIB)

/* Fails if @read bytes of a source have given far more than the @allowance for its files. */
enum sidecar_status sdc_source_check_growth(const struct sdc_remote_zip *archive, uint64_t inflated,
	uint64_t read, uint64_t allowance, const char *fix);

/* The advice for a zip that is not the pinned release. */
#define SDC_REMOTE_FIX \
	"it was damaged or replaced since this program was built: use another mirror, or " \
	"tell the publisher"

struct sdc_remote_member {
	const struct sdc_file *file;
	uint64_t offset, end; /* from its local header to the next entry's */
	uint64_t until; /* the end of the last wanted member that follows with no gap */
	uint64_t packed;
	uint32_t crc;
	bool deflated;
};

/* No zip of this package is larger. */
uint64_t sdc_remote_size_limit(const struct sdc_registry *registry);

/*
 * Finds the member for each of the registry's files that is not @present. The caller frees
 * *members, in every case. They are in the zip's order. In a source, a file is listed only if
 * exactly one member has its size.
 */
enum sidecar_status sdc_remote_list(const struct sdc_remote_zip *zip,
	const struct sdc_registry *registry, const bool *present,
	struct sdc_remote_member **members, size_t *count);

/*
 * Like that, but lists each member for whose size @file_of_size gives a file that it may be. One
 * that cannot be read may be of no use, so it is only left out, with a finding in @unreadable.
 */
enum sidecar_status sdc_remote_list_sized(const struct sdc_remote_zip *zip,
	const struct sdc_registry *registry,
	const struct sdc_file *(*file_of_size)(void *context, uint64_t size), void *context,
	struct sdc_remote_member **members, size_t *count, struct sdc_report *unreadable);

/* A place in a member from which extracting can continue, given the bytes before it. */
struct sdc_resume_point {
	uint64_t at, end; /* in the zip: the next byte of the data, and its end; 0 at the start */
	uint64_t bits; /* how many bits of the byte before @at are still to be read */
	uint64_t written; /* how many bytes of the file come before it */
};

struct sdc_extraction {
	int fd; /* has the bytes before @start, and receives the rest */
	struct sdc_resume_point start;
	/* Is told of points whose bytes have been written, perhaps on another thread; or NULL. */
	void (*on_point)(void *context, const struct sdc_resume_point *point);
	void *context;
};

/* Succeeds only if the whole file has its pinned digests. */
enum sidecar_status sdc_remote_extract(const struct sdc_remote_zip *zip,
	const struct sdc_remote_member *member, const struct sdc_extraction *extraction);

/* The same, but it only gives the digests. */
enum sidecar_status sdc_remote_extract_unchecked(const struct sdc_remote_zip *zip,
	const struct sdc_remote_member *member, const struct sdc_extraction *extraction,
	struct sdc_hashes *hashes);

/* Reads exactly @size bytes. They must be in the zip. */
enum sidecar_status sdc_remote_read_all(const struct sdc_remote_zip *zip, void *bytes, size_t size,
	uint64_t offset, uint64_t until);

#endif
