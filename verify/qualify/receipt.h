/* A receipt: which tests these bytes passed on one GPU architecture. See docs/formats.md. */
#ifndef SDC_VERIFY_QUALIFY_RECEIPT_H
#define SDC_VERIFY_QUALIFY_RECEIPT_H

#include "common/file.h"
#include "registry/rows.h"

#define SDC_RECEIPT_ENDING ".receipt.json"
#define SDC_RECEIPT_LIMIT (64 * MIB)

/* The architecture of a package without CUDA. */
#define SDC_NO_ARCHITECTURE "cpu"

struct sdc_architecture {
	char text[16];
};

struct sdc_architecture sdc_architecture_of(unsigned capability);

/* Whether @text is sm_NN, with no suffix, or SDC_NO_ARCHITECTURE. */
bool sdc_is_architecture(const char *text);

/* Whether @text is a whole git object name. */
bool sdc_is_commit(const char *text);

/* In UTC, as RFC 3339 spells it. */
struct sdc_date {
	char text[32];
};

struct sdc_date sdc_date_of(int64_t time);

/* Accepts only the digits of a number below 2^64. */
bool sdc_seed_parse(const char *text, uint64_t *seed);

enum sdc_tree_state { SDC_TREE_UNKNOWN, SDC_TREE_CLEAN, SDC_TREE_DIRTY };

/* When, on what and from what something ran. A string is "" where that is not known. */
struct sdc_origin {
	int64_t time;
	char gpu[128], driver[64], cuda[24];
	char commit[65];
	enum sdc_tree_state tree;
};

enum sdc_outcome { SDC_FAILED, SDC_PASSED, SDC_SKIPPED };

const char *sdc_outcome_name(enum sdc_outcome outcome);

/* A failure's error can be infinite, which JSON cannot say. */
#define SDC_MAX_ERROR 1e9

struct sdc_result {
	char name[SDC_MAX_TEST_NAME + 1];
	struct sdc_digest inputs; /* of all that would make it stale */
	unsigned cases; /* 0 for a command, which has no tolerance or worst error either */
	double tolerance, worst_error;
	enum sdc_outcome outcome;
	char cause[600]; /* of a failure */
	struct sdc_text skips; /* the parts of it that were skipped, each with a newline */
	uint64_t seed;
	double seconds;
	bool carried;
	struct sdc_origin origin;
};

/* A file of the package and its SHA-256, or a source path and its fingerprint. */
struct sdc_named_digest {
	char name[SIDECAR_NAME_SIZE];
	struct sdc_digest digest;
};

struct sdc_named_digests {
	struct sdc_named_digest *items;
	size_t count;
};

/* NULL if there is none. */
const struct sdc_digest *sdc_digest_named(const struct sdc_named_digests *list, const char *name);

/* Start it as { 0 }. What sdc_receipt_parse() fills is to be freed in every case. */
struct sdc_receipt {
	char release[SIDECAR_NAME_SIZE];
	struct sdc_digest package;
	struct sdc_architecture architecture;
	struct sdc_origin origin;
	struct sdc_named_digests files, sources;
	struct sdc_result *results; /* by name, once parsed */
	size_t result_count;
};

/* @bytes need not be trusted, nor end in a NUL. @path is only for messages. */
enum sidecar_status sdc_receipt_parse(const void *bytes, size_t size, const char *path,
	struct sdc_receipt *receipt, struct sdc_report *report);

void sdc_receipt_write(const struct sdc_receipt *receipt, struct sdc_text *text);
void sdc_receipt_free(struct sdc_receipt *receipt);

/* In a parsed receipt. NULL if there is none. */
struct sdc_result *sdc_receipt_result(const struct sdc_receipt *receipt, const char *name);

/* FOLDER/RELEASE.ARCHITECTURE, and then @ending. */
enum sidecar_status sdc_receipt_path(char out[SDC_PATH_MAX], const char *folder,
	const char *release, const char *architecture, const char *ending,
	struct sdc_report *report);

struct sdc_architectures {
	struct sdc_architecture items[64];
	size_t count;
};

/* Adds @name, in order, unless it is there. False if there is no room. */
bool sdc_architectures_add(struct sdc_architectures *list, const char *name);

/* Adds each architecture for which @folder, if it exists, has a path as above. */
enum sidecar_status sdc_architectures_find(struct sdc_architectures *list, const char *folder,
	const char *release, const char *ending, struct sdc_report *report);

#endif
