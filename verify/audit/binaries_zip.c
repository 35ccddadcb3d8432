/* Surveys the binaries in a zip, one member at a time, through a file in memory. */
#include "verify/audit/binaries.h"

#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/tools/json.h"
#include "release/manifest.h"
#include "release/zip/reader.h"

#define MAX_BINARY ((uint64_t)4 << 30)
#define CHUNK (256 * KIB)

struct job {
	const struct sdc_input *zip;
	struct sdc_report *report;
	struct sdc_reader reader;
	cJSON *manifest;
	unsigned char *chunk;
};

static enum sidecar_status read_manifest(struct job *job)
{
	const char *name = job->zip->name;
	struct sdc_text text = { 0 };
	enum sidecar_status status;
	char path[SDC_PATH_MAX];

	if (!sdc_ends_with(name, ".zip") ||
		snprintf(path, sizeof(path), "%.*s.manifest.json", (int)strlen(name) - 4, name) >=
			SDC_PATH_MAX ||
		access(path, F_OK) != 0)
		return SIDECAR_OK;
	status = sdc_read_file(path, SDC_MANIFEST_LIMIT, &text, job->report);
	if (status == SIDECAR_OK)
		status = sdc_json_parse(
			&text, path, SIDECAR_UNREADABLE_INPUT, &job->manifest, job->report);
	sdc_text_free(&text);
	return status;
}

static bool is_string(const cJSON *item, const char *text)
{
	return cJSON_IsString(item) && strcmp(item->valuestring, text) == 0;
}

static bool is_bundled(const cJSON *manifest, const char *name)
{
	const cJSON *own = cJSON_GetObjectItemCaseSensitive(manifest, "libraries");
	const cJSON *files = cJSON_GetObjectItemCaseSensitive(manifest, "files"), *item;

	for (item = own ? own->child : NULL; item; item = item->next) {
		if (is_string(item, name))
			return false;
	}
	for (item = files ? files->child : NULL; item; item = item->next) {
		if (is_string(cJSON_GetObjectItemCaseSensitive(item, "name"), name))
			return cJSON_HasObjectItem(item, "load_order");
	}
	return false;
}

static enum sidecar_status fail_reading(struct job *job)
{
	const char *cause = sdc_reader_cause(&job->reader);

	if (job->reader.error)
		return sdc_fail_errno(job->report, job->reader.error, job->zip->name, "read it");
	return sdc_fail(job->report, SIDECAR_UNREADABLE_INPUT, job->zip->name,
		"the zip is cut short or damaged (%s)" SDC_FIX "fetch or pack it again", cause);
}

static bool is_binary(const struct sdc_input *member)
{
	enum sdc_format format = sdc_format_of(member->fd, member->size);

	/* Two letters are all that marks a Windows binary, and data may begin with them. */
	if (format == SDC_FORMAT_FOREIGN)
		return sdc_is_foreign_name(member->name);
	return sdc_is_code_name(member->name) ||
		(format != SDC_FORMAT_UNKNOWN && format != SDC_FORMAT_ZIP);
}

/* It stops early, with *@binary false, at a member such as a model's weights. */
static enum sidecar_status copy_member(struct job *job, struct sdc_input *member, bool *binary)
{
	bool known = false;

	for (;;) {
		la_ssize_t got = archive_read_data(job->reader.archive, job->chunk, CHUNK);
		int error = got > 0
			? sdc_os_write_at(member->fd, job->chunk, (size_t)got, member->size)
			: 0;

		if (got < 0)
			return fail_reading(job);
		if (error)
			return sdc_fail_errno(
				job->report, error, member->name, "copy it to memory");
		member->size += (uint64_t)got;
		if (!known && (got == 0 || member->size >= CHUNK)) {
			known = true;
			*binary = is_binary(member);
		}
		if (got == 0 || (known && !*binary))
			return SIDECAR_OK;
		if (member->size > MAX_BINARY)
			return sdc_fail(job->report, SIDECAR_LIMIT_EXCEEDED, member->name,
				"is over 4 GiB" SDC_FIX "unpack the zip and inspect the file");
	}
}

static enum sidecar_status add_member(struct job *job, struct sdc_survey *survey, const char *name)
{
	struct sdc_input member = { name, -1, 0, job->zip->depth, job->zip->threads };
	int error = sdc_os_sealed_create("member", 0, false, &member.fd);
	bool binary = false;
	enum sidecar_status status = error
		? sdc_fail_errno(job->report, error, name, "copy it to memory")
		: copy_member(job, &member, &binary);

	if (status == SIDECAR_OK && binary)
		status = sdc_survey_add(survey, &member,
			is_bundled(job->manifest, name) ? 0 : SDC_WANT_CODE | SDC_WANT_LEAKS,
			job->report);
	sdc_os_close(&member.fd);
	return status;
}

enum sidecar_status sdc_survey_zip(
	struct sdc_survey *survey, const struct sdc_input *zip, struct sdc_report *report)
{
	struct job job = { zip, report, .chunk = malloc(CHUNK) };
	enum sidecar_status status = job.chunk ? read_manifest(&job) : sdc_fail_memory(report);
	int more = sdc_reader_open(&job.reader, SDC_BY_DIRECTORY, zip->fd, 0, zip->size) ? 1 : -1;
	struct archive_entry *entry;

	while (status == SIDECAR_OK && more > 0 &&
		(more = sdc_reader_next(&job.reader, &entry)) > 0) {
		const char *name = archive_entry_pathname(entry);

		if (archive_entry_filetype(entry) == AE_IFREG)
			status = add_member(&job, survey, name ? name : "(no name)");
	}
	if (status == SIDECAR_OK && more < 0)
		status = fail_reading(&job);
	sdc_reader_close(&job.reader);
	cJSON_Delete(job.manifest);
	free(job.chunk);
	return status;
}
