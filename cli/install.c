/* The verb `sidecar install`. */
#include "install/install.h"

#include "cli/command.h"

static enum sidecar_status run(struct sdc_command *command)
{
	const struct sdc_options *options = &command->options;
	const char *to = sdc_option(options, SDC_OPT_TO);
	struct sdc_loaded_registry loaded = { 0 };
	enum sidecar_status status;

	if (!to || options->given[SDC_OPERAND].count != 1)
		return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"give one archive and --to DIR" SDC_FIX "see `sidecar install --help`");
	status = sdc_command_load_registry(command, &loaded);
	if (status == SIDECAR_OK)
		status = sdc_install(&loaded.registry, sdc_option(options, SDC_OPERAND), to,
			command->threads, &command->report);
	if (status == SIDECAR_OK)
		sdc_print_summary(command,
			"installed %s in %s; every byte of %zu file%s matches the registry",
			loaded.registry.release, to, loaded.registry.file_count,
			sdc_plural(loaded.registry.file_count));
	sdc_source_unload(&loaded);
	return status;
}

const struct sdc_verb sdc_verb_install = {
	.name = "install",
	.purpose = "check a downloaded package and unpack it atomically",
	.help = "Usage: sidecar install ARCHIVE --to DIR\n\n"
		"Unpacks ARCHIVE into a temporary folder, checks every file against the registry,\n"
		"and then replaces DIR in one step. ARCHIVE is a zip, a tar.gz, or - for standard\n"
		"input. It runs no package code, and never deletes a file it did not install.\n\n"
		"  sidecar install rowops.zip --to backend --registry ./engine\n"
		"  curl -fL \"$url\" | sidecar install - --to backend --registry ./engine\n",
	.options = SDC_REGISTRY_OPTIONS | SDC_TAKES(SDC_OPERAND) | SDC_TAKES(SDC_OPT_TO),
	.unused_options =
		SDC_TAKES(SDC_OPT_STAGE) | SDC_TAKES(SDC_OPT_DIST) | SDC_TAKES(SDC_OPT_PROVIDE),
	.run = run,
};
