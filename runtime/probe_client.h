/*
 * The host's side of the conversation with one probe. Every way it can go wrong becomes a finding.
 */
#ifndef SDC_RUNTIME_PROBE_CLIENT_H
#define SDC_RUNTIME_PROBE_CLIENT_H

#include "runtime/probe_process.h"
#include "runtime/sealed_copies.h"

#define SDC_DEFAULT_TIMEOUT_MS 60000

/* Whose fault it is if the probe dies or hangs. */
enum sdc_phase { SDC_STARTING, SDC_IN_DRIVER, SDC_IN_PACKAGE };

struct sdc_talk {
	struct sdc_child *child;
	const struct sdc_contents *contents; /* for the files that a test asks for; or NULL */
	struct sdc_report *report;
	unsigned timeout_ms; /* for the whole conversation; 0: the default */
	const char *file; /* that findings are about */

	enum sdc_phase phase;
	int64_t deadline;
	char doing[SIDECAR_NAME_SIZE + 32];
	char note[64]; /* added to every refusal */
	bool hosted; /* the probe is served in a host's program */
	bool compiling; /* the driver has to compile the package's PTX */
	uint64_t free_memory, all_memory; /* of the GPU once it had a context; or 0 */
	const char *folder_lack; /* see sdc_folder; or NULL */
	bool broken; /* the probe answers no more */
	struct sdc_message answer;
};

/*
 * Waits for the probe's greeting; or reports @start_error, from starting the one at @path or NULL.
 */
enum sidecar_status sdc_talk_begin(struct sdc_talk *talk, int start_error, const char *path);

/* Sends @request, with @fd unless that is -1, and waits for the answer. A NULL @request has been
 * sent. */
enum sidecar_status sdc_talk_ask(struct sdc_talk *talk, const char *doing, const char *object,
	const struct sdc_message *request, int fd);

#endif
