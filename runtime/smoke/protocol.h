/*
 * The messages between a host and its probe, the child process in which a package is tested.
 *
 * The host sends one request at a time and waits for the answer, so it knows what the probe was
 * doing if that crashes or hangs.
 *
 * On Linux the structs are sent as they are, so both ends must come from one build. On Windows the
 * probe ships inside packages, so they are sent in the versioned format of probe_format.h.
 */
#ifndef SDC_RUNTIME_SMOKE_PROTOCOL_H
#define SDC_RUNTIME_SMOKE_PROTOCOL_H

#include <stdatomic.h>

#include <sidecar.h>

#include "os/os.h"

/* Raise this with any change here, because an installed probe may come from another build. */
#define SDC_PROTOCOL 12

/* A packaged probe on Windows may be older. That of edition 0 knows no programs, and only CUDA. */
#define SDC_PROBE_EDITION 1

/* The probe is started with this last argument, and with this environment variable set. */
#define SDC_PROBE_ARGUMENT "--sidecar-probe"
#define SDC_PROBE_VARIABLE "SIDECAR_PROBE"

/* On Linux, this ends a probe's lingering. Other programs ignore it. */
#define SDC_WAKE_SIGNAL SIGURG

/* And this has the supervisor exit, and leave the worker to linger alone. */
#define SDC_LEAVE_SIGNAL SIGWINCH

/* The function that turns a host's program into the probe. The probe's library exports it. */
#define SDC_PROBE_ENTRY "sdc_probe_serve_in_host"

/* That function's argument: what runs a test in Python, or NULL. */
typedef void sdc_python_runner(struct sidecar_python_call *call);

/* Each comment lists the fields of the request, and after "->" those of the answer. */
enum sdc_message_type {
	/*
	 * The probe's first message. number: SDC_PROTOCOL, text: SIDECAR_VERSION, flag: the probe
	 * runs inside the host's program, device: SDC_PROBE_EDITION.
	 */
	SDC_HELLO = 1,

	/* Start the driver. device, text: the driver's path or "" -> gpu, as far as it is known */
	SDC_ASK_DEVICE,

	/*
	 * The same for the other kinds. flag: a software device counts. A successful answer to any
	 * of the three also has the fields of gpu that the format for Windows lacks.
	 */
	SDC_ASK_VULKAN,
	SDC_ASK_HIP,

	/* Begin to create a CUDA context. The answer is SDC_CONTEXT_MADE; other requests go on. */
	SDC_ASK_CONTEXT,

	/* The tests will be Python functions. name: their file */
	SDC_ASK_PYTHON,

	/* On Windows: keep the attached file open. name, index: its place in the registry */
	SDC_ASK_KEEP,

	/*
	 * The next three take a step of the plan. Each has its index, its name, and its path as
	 * text.
	 *
	 * Load an external library. flag: make its symbols global -> text: the path that was loaded
	 */
	SDC_ASK_LOAD_EXTERNAL,

	/* Load one of the package's libraries. flag: it must get its name, number: where in the
	   path its file's name starts */
	SDC_ASK_LOAD,

	/* Give a library another name. As SDC_ASK_LOAD, and device: the enum sdc_alias_rule */
	SDC_ASK_ALIAS,

	/* On Windows: allow no unverified library under a name. name, text: the package's folder */
	SDC_ASK_RESERVE_NAME,

	/* Add a library to the list in which symbols are looked up. index */
	SDC_ASK_SEARCH,

	/* Check that a symbol is exported. name */
	SDC_ASK_SYMBOL,

	/* Call the function that gives the ABI number. name -> number */
	SDC_ASK_ABI,

	/*
	 * Run a test function. name, device, index: the case, number: the seed, flag: it is a
	 * SIDECAR_TEST rather than the smoke test -> number: 1 if it skipped the case
	 */
	SDC_ASK_TEST,

	/* Run its reference and compare. The same, and real: the tolerance -> real: the worst error
	 */
	SDC_ASK_REFERENCE,

	/* Set a variable for the program. text: NAME=VALUE, or a part of it; flag: more follows */
	SDC_ASK_VARIABLE,

	/*
	 * Run a program, and wait for it to exit with 0. text: its path, number: the length of the
	 * package's folder in that, name: its arguments
	 */
	SDC_ASK_RUN,

	/* On Windows: fail if an unverified library was loaded under a reserved name. */
	SDC_ASK_OTHER_COPIES,

	/*
	 * Name the next library that was loaded with the package or by its code; on Windows, only
	 * those from outside it. index: 0, or the previous answer's -> text: its path, index: 0 if
	 * there are no more
	 */
	SDC_ASK_OUTSIDE,

	/* Keep the GPU open for a while, even once the channel is closed, and then exit. number:
	   milliseconds; flag: free its memory now. On Windows it has no answer. */
	SDC_ASK_LINGER,

	/* From the probe: the answer to a request. status; on failure, text: the cause, and fix */
	SDC_ANSWER,

	/* From the probe: the outcome of SDC_ASK_CONTEXT. free_memory and total_memory, or 0 */
	SDC_CONTEXT_MADE,

	/* From the probe: a test needs a data file. name. The host replies with SDC_FILE. */
	SDC_WANT_FILE,

	/* From the probe: the process that served the requests has ended. end */
	SDC_DIED,

	/* number: the file's size. The file is attached, unless the package has no such file. */
	SDC_FILE,
};

/* What the driver says about itself and about one GPU. */
struct sdc_gpu {
	char driver_path[512]; /* "" if no driver could be loaded */
	/* The newest CUDA that the driver supports, or the Vulkan loader's version: 13000 for 13.0
	 */
	int cuda_version;
	int count; /* how many GPUs the driver sees */
	/* 90 for compute capability 9.0, 13 for Vulkan 1.3, or KFD's gfx_target_version; else 0 */
	unsigned capability;
	bool exclusive, prohibited; /* its compute mode allows one process; or none */
	char name[128];
	unsigned char uuid[16];
	int rocr_index; /* on Linux, an AMD GPU's number before HIP_VISIBLE_DEVICES applies */

	/* In the device, name, text, flag and memory fields of a message: */
	int index; /* its number in its own API */
	char pci[20]; /* such as "0000:01:00.0", or "" */
	char driver_build[80]; /* differs between builds of a Vulkan driver; else "" */
	bool knows_free;
	uint64_t free_memory, total_memory; /* the total is 0 if it is unknown */
};

struct sdc_message {
	enum sdc_message_type type;
	enum sidecar_status status;
	int64_t device;
	union {
		struct {
			uint64_t number, index;
		};
		struct {
			uint64_t free_memory, total_memory;
		};
		struct sdc_process_end end;
	};
	bool flag;
	double real;
	struct sdc_gpu gpu;
	union {
		char name[SIDECAR_NAME_SIZE];
		char fix[SIDECAR_NAME_SIZE];
	};
	char text[SDC_PATH_MAX];
};

/* Attaches the open file @fd unless that is -1. Returns 0 or an errno value. */
int sdc_message_send(int channel, const struct sdc_message *message, int fd);

/* Returns 0, EPIPE if the other end has closed, or another errno value. @fd may be NULL. */
int sdc_message_receive(int channel, struct sdc_message *message, int *fd);

/* Whether this library can work with the probe that sent @hello. */
bool sdc_protocol_accepts(const struct sdc_message *hello);

/* The host has called sidecar_serve_probe(), so as a probe it will not run its whole main(). */
extern atomic_bool sdc_host_serves_probe;

/* On Windows the host puts a file into the probe, and sends its @handle there, or -1. */
int sdc_message_send_handle(int channel, const struct sdc_message *message, int handle);

#endif
