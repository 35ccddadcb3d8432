/*
 * The messages between a host and its probe, over a socket that keeps their boundaries.
 *
 * The host sends a request and the probe answers it, so the host always knows what a probe that
 * died or hung was doing. Both ends must come from one build; nothing here is a stored format.
 */
#ifndef SDC_RUNTIME_PROTOCOL_H
#define SDC_RUNTIME_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>

#include <sidecar.h>

#include "os/os.h"

/* Raise it with any change here: a probe at a given path may be from another build. */
#define SDC_PROTOCOL 3

/* Where the probe finds its socket. */
#define SDC_PROBE_SOCKET 3

/* The probe's last argument, and a variable that it has until it starts to serve. */
#define SDC_PROBE_ARGUMENT "--sidecar-probe"
#define SDC_PROBE_VARIABLE "SIDECAR_PROBE"

/* What the probe's library exports, for a host that is its own probe. It never returns. */
#define SDC_PROBE_ENTRY "sdc_probe_serve_in_host"

enum sdc_message_type {
	/* The probe's first. Number: SDC_PROTOCOL, text: SIDECAR_VERSION, flag: it is a host. */
	SDC_HELLO = 1,

	/*
	 * Requests. A file is given by its index in the registry. Where the linker refuses a
	 * library, the answer has the flag, the linker's words, and as its number any shortage's
	 * errno value.
	 */
	SDC_ASK_DEVICE, /* device, text: the driver's path or "" -> gpu, as far as it is known */
	SDC_ASK_CONTEXT, /* -> number: the GPU's free bytes, index: all its bytes; or both 0 */
	SDC_ASK_KEEP, /* index: a file, and its descriptor -> text: a path to that in the probe */
	SDC_ASK_SUPPLY, /* name, text: its path or "", flag: global -> text: the path loaded */
	SDC_ASK_LOAD, /* index, name: the SONAME, text: its path or "", flag: see load.c */
	SDC_ASK_ALIAS, /* index, name, flag: the name must not lead to another library */
	SDC_ASK_WATCH, /* name: one that no other library may have, text: the package's folder */
	SDC_ASK_SEARCH, /* index: the library to seek symbols in next */
	SDC_ASK_SYMBOL, /* name */
	SDC_ASK_ABI, /* name -> number */
	SDC_ASK_TEST, /* name, device, flag, index, number: the seed -> number: 1 if it skipped */
	SDC_ASK_REFERENCE, /* the same, and real: the tolerance -> real: the worst error */
	SDC_ASK_SHADOWS, /* has another library with such a name come in? */

	/* From the probe. */
	SDC_ANSWER, /* status, and text if that is a failure */
	SDC_WANT_FILE, /* name; the host sends SDC_FILE, then goes on waiting */
	SDC_DIED, /* number: the wait status of the process that ran the requests */

	SDC_FILE, /* number: the size, and a descriptor unless there is no such file */
};

struct sdc_gpu {
	char driver_path[512]; /* "" if no driver could be loaded */
	int cuda_version; /* the newest that the driver runs: 13000 for 13.0 */
	int count; /* how many GPUs it sees */
	unsigned capability; /* 0 if this one was not found */
	bool exclusive, prohibited; /* it takes one process at a time; it takes none */
	char name[128];
	unsigned char uuid[16];
};

struct sdc_message {
	enum sdc_message_type type;
	enum sidecar_status status;
	int64_t device;
	uint64_t number, index;
	bool flag; /* for a test: it is a SIDECAR_TEST, not the smoke test */
	double real;
	struct sdc_gpu gpu;
	char name[SIDECAR_NAME_SIZE];
	char text[SDC_PATH_MAX];
};

/* @fd goes along unless it is -1. Returns 0 or an errno value, and never raises SIGPIPE. */
int sdc_message_send(int socket, const struct sdc_message *message, int fd);

/* Returns 0, EPIPE once the other end is gone, or an errno value. @fd may be NULL. */
int sdc_message_receive(int socket, struct sdc_message *message, int *fd);

#endif
