/* One run of one verb: what it was given, and what it has to say. Only cli/ prints or exits. */
#ifndef SDC_CLI_COMMAND_H
#define SDC_CLI_COMMAND_H

#include "cli/options.h"
#include "common/tools/json.h"
#include "registry/read/source.h"

struct sdc_command {
	struct sdc_options options;
	unsigned threads; /* 0: the cores allowed */
	struct sdc_report report;

	bool as_json;
	struct sdc_json json; /* a verb adds its own keys to the root */
	cJSON *findings;
	char summary[1024]; /* the JSON message on success */
};

struct sdc_verb {
	const char *name;
	const char *purpose;
	const char *help; /* its forms, what it does, and examples */
	uint64_t options;
	enum sidecar_status (*run)(struct sdc_command *command);
};

extern const struct sdc_verb sdc_verb_init, sdc_verb_pin, sdc_verb_pack, sdc_verb_verify;
extern const struct sdc_verb sdc_verb_qualify, sdc_verb_sign, sdc_verb_install, sdc_verb_doctor;
extern const struct sdc_verb sdc_verb_export, sdc_verb_inspect, sdc_verb_contract, sdc_verb_diff;

void sdc_command_begin(struct sdc_command *command, bool as_json);

/* Prints the outcome, and returns the exit code. */
int sdc_command_end(struct sdc_command *command, enum sidecar_status status);

/* The same where a library ends the program in the middle of a verb. */
int sdc_command_abandon(const struct sdc_command *command);

/* Prints a line of the result, unless --json or --quiet was given. */
SDC_PRINTF(2, 3) void sdc_say(const struct sdc_command *command, const char *format, ...);

/* The same for the line that sums up a success. */
SDC_PRINTF(2, 3) void sdc_conclude(struct sdc_command *command, const char *format, ...);

struct sdc_source sdc_command_source(const struct sdc_command *command);

/* Reads the registry, and adds its release's name and package digest to the JSON. */
enum sidecar_status sdc_command_load(struct sdc_command *command, struct sdc_loaded *loaded);

/* Adds a string that may hold any bytes, such as a path. */
void sdc_command_add_text(
	struct sdc_command *command, cJSON *parent, const char *key, const char *text);

static inline const char *sdc_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

#endif
