/* The verb `sidecar inspect`: parses its arguments and reads the input file. */
#include "cli/inspect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/cuda/formats.h"
#include "registry/read/section.h"

/* Parses "12", "12.4" or "12.4.1", ignoring the third number. Returns how many parts, or 0. */
static int parse_version(const char *text, unsigned *major, unsigned *minor)
{
	size_t digits = strspn(text, SDC_DIGITS);

	if (digits == 0 || digits > 4 || !sdc_made_of(text, SDC_DIGITS ".") ||
		sdc_ends_with(text, ".") || strstr(text, ".."))
		return 0;
	*major = (unsigned)strtoul(text, NULL, 10);
	*minor = text[digits] ? (unsigned)MIN(strtoul(text + digits + 1, NULL, 10), 9999) : 0;
	return !text[digits] ? 1 : strchr(text + digits + 1, '.') ? 3 : 2;
}

static enum sidecar_status parse_machine(struct sdc_command *command, struct sdc_machine *machine)
{
	const char *device = sdc_option(&command->options, SDC_OPT_DEVICE);
	const char *driver = sdc_option(&command->options, SDC_OPT_DRIVER);
	unsigned major = 0, minor = 0;

	if (device) {
		int parts = parse_version(
			device + (sdc_starts_with(device, "sm_") ? 3 : 0), &major, &minor);

		machine->capability = parts == 1   ? major
			: parts == 2 && minor < 10 ? 10 * major + minor
						   : 0;
		if (machine->capability < 30 || machine->capability > 999)
			return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
				"--device takes a compute capability such as 8.6 or sm_86, not "
				"%s" SDC_FIX
				"`nvidia-smi --query-gpu=compute_cap --format=csv` shows it",
				device);
	}
	if (driver) {
		if (!parse_version(driver, &major, &minor) || major == 0 ||
			(major < 100 && minor > 99))
			return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
				"--driver takes a driver such as 570.86, or its CUDA version such "
				"as 12.8, not %s",
				driver);
		machine->cuda = major < 100 ? SDC_CUDA(major, minor)
					    : MAX(sdc_driver_cuda(major), SDC_CUDA(1, 0));
	}
	return SIDECAR_OK;
}

/* A registry is shown as one module that has every declared target. */
static enum sidecar_status read_registry(
	struct sdc_inspection *inspection, struct sdc_loaded_registry *loaded)
{
	struct sdc_command *command = inspection->command;
	struct sdc_source source = sdc_command_source(command);
	struct sdc_code_input input = { .name = inspection->path };
	struct sdc_targets targets = { 0 };
	struct sdc_module *module;
	enum sidecar_status status;

	source.path = inspection->path;
	status = sdc_source_load(&source, loaded, &command->report);
	if (status != SIDECAR_OK)
		return status;
	inspection->registry = &loaded->registry;
	sdc_json_string(&command->json, command->json.root, "release", loaded->registry.release);
	sdc_print_line(command, "%s: the registry of %s; this is what it declares",
		inspection->path, loaded->registry.release);
	if (!loaded->registry.cuda)
		return SIDECAR_OK;
	sdc_targets_parse(loaded->registry.cuda->name, &targets);
	module = sdc_module_add(&inspection->binaries.code, &input, SDC_LINKED, NULL);
	for (size_t i = 0; i < targets.count; i++) {
		struct sdc_image *image = module ? sdc_image_add(module) : NULL;

		if (!image)
			return sdc_fail_memory(&command->report);
		image->target = targets.items[i];
		image->driver = sdc_cuda_for_target(image->target);
	}
	return SIDECAR_OK;
}

static bool has_registry(int fd)
{
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sidecar_record *records = NULL;
	enum sidecar_status status = sdc_section_read(fd, "", NULL, &records, &quiet);

	free(records);
	/* SIDECAR_USAGE means that it has several registries. */
	return status == SIDECAR_OK || status == SIDECAR_USAGE;
}

static enum sidecar_status read_file(
	struct sdc_inspection *inspection, struct sdc_loaded_registry *loaded)
{
	struct sdc_command *command = inspection->command;
	struct sdc_code_input input = { inspection->path, -1, 0, SDC_READ_KERNELS,
		command->threads };
	enum sidecar_status status =
		sdc_open_input(input.name, &input.fd, &input.size, &command->report);
	enum sdc_format format;

	if (status != SIDECAR_OK)
		return status;
	if (sdc_is_records_file(input.fd)) {
		sdc_os_close(&input.fd);
		return read_registry(inspection, loaded);
	}
	format = sdc_format_of(input.fd, input.size);
	if (format == SDC_FORMAT_ZIP)
		status = sdc_binaries_add_zip(&inspection->binaries, &input, &command->report);
	else
		status = sdc_binaries_add(&inspection->binaries, &input,
			SDC_WANT_CODE | SDC_WANT_LEAKS, &command->report);
	/* For a host that has no device code of its own, show its registry instead. */
	if (status == SIDECAR_OK && format == SDC_FORMAT_ELF &&
		(sdc_has_option(&command->options, SDC_OPT_PACKAGE) ||
			(inspection->binaries.code.count == 0 && has_registry(input.fd)))) {
		sdc_binaries_free(&inspection->binaries);
		status = read_registry(inspection, loaded);
	}
	sdc_os_close(&input.fd);
	return status;
}

/* Reports at most one error per file, since one fault can affect thousands of modules. */
static enum sidecar_status report_problems(const struct sdc_inspection *inspection)
{
	const struct sdc_binaries *binaries = &inspection->binaries;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t f = 0; f < binaries->count; f++) {
		const char *problem = binaries->files[f].problem;
		char where[48] = "";

		for (size_t m = 0; !problem && m < binaries->code.count; m++) {
			const struct sdc_module *module = &binaries->code.modules[m];

			problem = module->file == binaries->files[f].name ? module->problem : NULL;
			if (problem && module->number > 1)
				snprintf(where, sizeof(where), "module %zu of ", module->number);
		}
		if (problem)
			status = sdc_fail(&inspection->command->report, SIDECAR_UNREADABLE_INPUT,
				binaries->files[f].name,
				"cannot read %sit: %s" SDC_FIX
				"give an intact library, cubin, fatbin, PTX file, registry or "
				"release, or use a later sidecar",
				where, problem);
	}
	return status;
}

static enum sidecar_status show_sections(struct sdc_inspection *inspection)
{
	enum sidecar_status status = report_problems(inspection);

	sdc_inspect_targets(inspection);
	sdc_inspect_host(inspection);
	sdc_inspect_traps(inspection);
	if (!inspection->machine.capability)
		sdc_inspect_table(inspection);
	if (inspection->machine.capability || inspection->machine.cuda)
		status = sdc_worse(status, sdc_inspect_machine(inspection));
	return status;
}

/* A release may be named by any of its three files. */
static const char *archive_of(const char *path, char zip[SDC_PATH_MAX])
{
	static const char *const endings[] = { ".manifest.json", ".sha256" };

	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		if (sdc_ends_with(path, endings[i]) &&
			snprintf(zip, SDC_PATH_MAX, "%.*s.zip",
				(int)(strlen(path) - strlen(endings[i])), path) < SDC_PATH_MAX)
			return zip;
	}
	return path;
}

static enum sidecar_status run(struct sdc_command *command)
{
	const struct sdc_option_values *operands = &command->options.given[SDC_OPERAND];
	struct sdc_inspection inspection = { .command = command };
	enum sidecar_status status = parse_machine(command, &inspection.machine);
	struct sdc_loaded_registry loaded = { 0 };
	char zip[SDC_PATH_MAX];

	if (status != SIDECAR_OK)
		return status;
	if (operands->count != 1)
		return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"name one file" SDC_FIX "see `sidecar inspect --help`");
	inspection.path = archive_of(operands->items[0], zip);
	status = sdc_is_source_path(inspection.path) ? read_registry(&inspection, &loaded)
						     : read_file(&inspection, &loaded);
	if (status == SIDECAR_OK)
		status = sdc_kernel_index_make(
			&inspection.binaries.code, &inspection.kernel_index, &command->report);
	if (status == SIDECAR_OK)
		status = show_sections(&inspection);
	else if (inspection.machine.capability)
		sdc_json_string(&command->json, command->json.root, "coverage", "unknown");
	sdc_kernel_index_free(&inspection.kernel_index);
	sdc_binaries_free(&inspection.binaries);
	sdc_source_unload(&loaded);
	return status;
}

const struct sdc_verb sdc_verb_inspect = {
	.name = "inspect",
	.purpose = "show which GPUs, driver and libraries a binary or release needs",
	.help = "Usage: sidecar inspect FILE [--device CAPABILITY] [--driver VERSION]\n\n"
		"Shows which GPUs the code in FILE runs on, and which driver and libraries it\n"
		"needs. FILE is a shared library, cubin, fatbin, PTX file, registry or release.\n"
		"It runs none of that code, and needs no GPU or CUDA toolkit.\n\n"
		"  sidecar inspect librowops.so\n"
		"  sidecar inspect librowops.so --device 8.6 --driver 570.86\n",
	.options = SDC_BASIC_OPTIONS | SDC_TAKES(SDC_OPERAND) | SDC_TAKES(SDC_OPT_DEVICE) |
		SDC_TAKES(SDC_OPT_DRIVER) | SDC_TAKES(SDC_OPT_PACKAGE) | SDC_TAKES(SDC_OPT_PINS) |
		SDC_TAKES(SDC_OPT_INCLUDE) | SDC_TAKES(SDC_OPT_DEFINE),
	.option_help[SDC_OPT_DEVICE] = "check against a GPU of this compute capability, such as "
				       "8.6 or sm_86 (default: list all GPUs)",
	.run = run,
};
