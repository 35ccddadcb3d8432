/*
 * libsidecar: loads an optional backend once its bytes match the registry and its smoke test has
 * passed in another process.
 *
 * Every function may be called from several threads, from a library's constructor, after a fork,
 * and on a stack of only 32 KiB. None prints, exits or installs a signal handler in the host, and
 * none starts CUDA there unless SIDECAR_MAKE_CONTEXT asks for it.
 */
#ifndef SIDECAR_H
#define SIDECAR_H

#include <stddef.h>
#include <stdint.h>

#include "sidecar_registry.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SIDECAR_VERSION "0.1.0"

/* The numbers never change. The hundreds digit is the exit code of the command-line tools. */
enum sidecar_status {
	SIDECAR_OK = 0,

	/* The package is wrong. */
	SIDECAR_REGISTRY_INVALID = 101,
	SIDECAR_PACKAGE_MISSING = 102,
	SIDECAR_PACKAGE_INCOMPLETE = 103,
	SIDECAR_INTEGRITY_FAILED = 104,
	SIDECAR_RELEASE_MISMATCH = 105,
	SIDECAR_CONTRACT_VIOLATED = 106,
	SIDECAR_UNQUALIFIED = 107,
	SIDECAR_SIGNATURE_INVALID = 108,
	SIDECAR_LOAD_FAILED = 109,
	SIDECAR_ABI_MISMATCH = 110,
	SIDECAR_SYMBOL_MISSING = 111,
	SIDECAR_SMOKE_FAILED = 112,
	SIDECAR_SMOKE_CRASHED = 113,
	SIDECAR_SMOKE_TIMEOUT = 114,

	/* No verdict could be reached. */
	SIDECAR_USAGE = 201,
	SIDECAR_IO_ERROR = 202,
	SIDECAR_UNREADABLE_INPUT = 203,
	SIDECAR_LIMIT_EXCEEDED = 204,
	SIDECAR_OUT_OF_MEMORY = 205,
	SIDECAR_COMPRESSOR_MISMATCH = 206,
	SIDECAR_PROBE_UNAVAILABLE = 207,

	/* The bytes are right; this machine cannot run them. */
	SIDECAR_UNSUPPORTED_PLATFORM = 301,
	SIDECAR_NO_DRIVER = 302,
	SIDECAR_DRIVER_TOO_OLD = 303,
	SIDECAR_DRIVER_FAILED = 304,
	SIDECAR_NO_DEVICE = 305,
	SIDECAR_DEVICE_BUSY = 306,
	SIDECAR_UNSUPPORTED_DEVICE = 307,
	SIDECAR_DEPENDENCY_MISSING = 308,
	SIDECAR_DEPENDENCY_CONFLICT = 309,
};

/* A part of sidecar_error.message. Print it with "%.*s", length, message + start. */
struct sidecar_span {
	int32_t start, length;
};

/* Why a call failed. Its size never changes. The strings are UTF-8 with no control characters. */
struct sidecar_error {
	enum sidecar_status status;
	char file[SIDECAR_NAME_SIZE]; /* the file at fault, or "" */
	char message[1024]; /* the file, the cause and the fix, on one line */
	struct sidecar_span cause, fix; /* the fix is empty where none is known */
	uint32_t reserved[59];
};

/*
 * Start from SIDECAR_OPTIONS_INIT; zero means the default in every other field. Later versions add
 * fields at the end. A field or flag that this library does not know must be zero, or the call
 * fails with SIDECAR_USAGE.
 */
struct sidecar_options {
	uint32_t size; /* sizeof(struct sidecar_options) */
	int32_t device; /* the CUDA ordinal to test on */
	uint32_t threads; /* for hashing; default: the cores that this process may use */
	uint32_t timeout_ms; /* for the probe, from when the bytes match; default: 60000 */
	uint64_t flags; /* SIDECAR_IN_PLACE, SIDECAR_MAKE_CONTEXT, SIDECAR_SELF_PROBE */

	/*
	 * Several devices to test, in the place of @device. The package opens if it passes on any,
	 * so @verdicts is then required: it gets one for each, SIDECAR_OK where it may be used.
	 */
	const int32_t *devices;
	struct sidecar_error *verdicts;
	size_t device_count;

	/*
	 * A folder in which to remember a passed smoke test, and to look for one: it is not run
	 * again while the package, the libraries from outside it, the driver and the GPU stay the
	 * same. The bytes are still hashed. Whoever can write there as this user can have the test
	 * skipped.
	 */
	const char *remember_in;

	/* This same build's sidecar-probe, for systems that will not run a program from memory. */
	const char *probe;

	/*
	 * A command to run as the probe, such as an interpreter and a script: a program's path, its
	 * arguments, and NULL. It gets one more argument, and must call sidecar_serve_probe().
	 */
	const char *const *probe_command;

	/* Folders, up to a NULL, in which libraries from outside the package are sought first. */
	const char *const *library_folders;
};

/*
 * Load the libraries from the descriptors that were hashed, not from sealed copies. Processes then
 * share their pages and perf finds them, but nothing stops a later write to the files.
 */
#define SIDECAR_IN_PLACE UINT64_C(1)

/*
 * Make each device's primary CUDA context in this process while the probe runs, and hold it until
 * sidecar_close(). Even after a refusal CUDA stays started here, so a fork can no longer use it.
 */
#define SIDECAR_MAKE_CONTEXT UINT64_C(2)

/*
 * Run this process's own executable as the probe, so that the smoke test has the host's symbols,
 * allocator, sanitizer and library paths. main() must have called sidecar_serve_probe().
 */
#define SIDECAR_SELF_PROBE UINT64_C(4)

/* clang-format off */
#define SIDECAR_OPTIONS_INIT \
	{ sizeof(struct sidecar_options), 0, 0, 0, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL }
/* clang-format on */

/*
 * For SIDECAR_SELF_PROBE and probe_command: call it first in main(). In an ordinary start it
 * returns at once. In a process that was started as the probe, it does the probe's work and never
 * returns.
 */
void sidecar_serve_probe(int argc, char **argv);

struct sidecar;

/*
 * Loads the package in @directory. A relative directory starts beside the executable or shared
 * library that holds @registry, never at the working directory; so do the paths in @options.
 * @options and @error may be NULL. @registry must stay in place until sidecar_close().
 *
 * Success: the caller releases *backend with sidecar_close().
 * Failure: *backend is NULL, @error says why, and nothing is left behind. No package code has run
 * anywhere unless every byte matched, and none in this process unless the smoke test passed.
 */
enum sidecar_status sidecar_open(const struct sidecar_record *registry, const char *directory,
	const struct sidecar_options *options, struct sidecar **backend,
	struct sidecar_error *error);

/*
 * For a host that has the bytes that `sidecar export` wrote, in the place of the macros. If the
 * @size bytes are one whole registry, and start at a multiple of 8, *registry points at them;
 * otherwise it is NULL. Nothing is copied, and nothing past @size is read. @error may be NULL.
 *
 * These bytes decide what is loaded, so keep them inside the host, never with the download. Where
 * they are not in a binary's own data, a relative directory starts beside the running executable.
 */
enum sidecar_status sidecar_registry_from_bytes(const void *bytes, size_t size,
	const struct sidecar_record **registry, struct sidecar_error *error);

struct sidecar_variant {
	const struct sidecar_record *registry;
	const char *directory;
};

/*
 * Opens the first of @count variants that passes, and gives its index in *chosen; @count if none
 * does. errors[i] gets the outcome of each that was tried. @chosen and @errors may be NULL. If none
 * passes, the status is the first of the lowest hundred among theirs.
 */
enum sidecar_status sidecar_open_first(const struct sidecar_variant *variants, size_t count,
	const struct sidecar_options *options, struct sidecar **backend, size_t *chosen,
	struct sidecar_error *errors);

/* Checks the bytes in @directory, which is found as for sidecar_open(), and does no more. */
enum sidecar_status sidecar_verify(const struct sidecar_record *registry, const char *directory,
	const struct sidecar_options *options, struct sidecar_error *error);

/*
 * The address of a symbol that a row of the registry names. For these it is never NULL, since
 * sidecar_open() has bound them all; for any other name it is. Valid until sidecar_close().
 */
void *sidecar_symbol(const struct sidecar *backend, const char *name);

/*
 * For a host that must load by path: a path for which dlopen() returns the package's library @file,
 * which is verified and loaded already. NULL if the package has no such library. Valid until
 * sidecar_close(), in this process and its forks.
 */
const char *sidecar_library_path(const struct sidecar *backend, const char *file);

/*
 * Gives the bytes of the package file @name, copied and hashed again now; never a path to open.
 * They are read-only, aligned to 64, and followed by a NUL that *size does not count. They hold no
 * descriptor, and stay valid until sidecar_close(), or until sidecar_file_release() has been called
 * as often as this has succeeded. On failure *bytes is NULL.
 */
enum sidecar_status sidecar_file(struct sidecar *backend, const char *name, const void **bytes,
	size_t *size, struct sidecar_error *error);

void sidecar_file_release(struct sidecar *backend, const char *name);

/* For sidecar_query.device: nothing is known of the device, so only a portable row will do. */
#define SIDECAR_UNKNOWN_DEVICE (-1)

/* Start from SIDECAR_QUERY_INIT. It grows as sidecar_options does. */
struct sidecar_query {
	uint32_t size; /* sizeof(struct sidecar_query) */
	int32_t device; /* a CUDA ordinal that the package was opened for */
	const char *family, *data_type, *layout; /* each must equal the row's */
	uint64_t m, k, n;
	uint64_t facts; /* required of the row, besides those that the registry requires */
};

/* clang-format off */
#define SIDECAR_QUERY_INIT { sizeof(struct sidecar_query), 0, NULL, NULL, NULL, 0, 0, 0, 0 }
/* clang-format on */

/* A SIDECAR_OPERATION row. Only the library makes these; later versions add fields at the end. */
struct sidecar_operation {
	void *address;
	const char *symbol;
	const char *const *files; /* names for sidecar_file() */
	size_t file_count;
	uint64_t max_m, facts;
	uint32_t capability;
};

/* The numbers never change. A reason is that of the row that came closest. */
enum sidecar_selection {
	SIDECAR_SELECTED = 0,
	SIDECAR_DECLINED_QUERY = 1, /* a NULL argument, or a field that is not understood */
	SIDECAR_DECLINED_DEVICE = 2, /* the package failed on this device, or was not tried on it */
	SIDECAR_DECLINED_FAMILY = 3,
	SIDECAR_DECLINED_TYPE = 4, /* the data type or the layout */
	SIDECAR_DECLINED_SHAPE = 5, /* K or N */
	SIDECAR_DECLINED_BUCKET = 6, /* M */
	SIDECAR_DECLINED_CAPABILITY = 7,
	SIDECAR_DECLINED_UNQUALIFIED = 8,
};

/*
 * Gives the qualified row with the smallest bucket that holds M, valid until sidecar_close(); or
 * NULL and the reason. A row's capability is held to the code that will run, which is older than
 * the device where that is PTX or an earlier cubin. It allocates nothing, takes no lock and makes
 * no system call.
 */
enum sidecar_selection sidecar_select(const struct sidecar *backend,
	const struct sidecar_query *query, const struct sidecar_operation **operation);

/* The reason in words. Never NULL. */
const char *sidecar_selection_reason(enum sidecar_selection selection);

/*
 * Unloads the package. No other thread may still be using it. Libraries from outside the package,
 * and thread-pool runtimes such as OpenMP's, stay loaded. NULL is allowed.
 */
void sidecar_close(struct sidecar *backend);

/* "ok", "integrity-failed" and so on; "unknown" for a number that is no status. Never NULL. */
const char *sidecar_status_name(enum sidecar_status status);

#ifdef __cplusplus
}
#endif

#endif
