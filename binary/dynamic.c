/* Reads a library's dynamic section. Every offset comes from the file and is checked against it. */
#include "binary/dynamic.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "common/file.h"

#define MAX_SEARCH_PATH MIB

static int read_string(const struct sdc_image *image, uint64_t index, size_t limit, char **string)
{
	uint64_t offset, room;
	int error =
		sdc_image_locate(image, sdc_image_value(image, DT_STRTAB) + index, &offset, &room);
	char *buffer;

	if (error)
		return error;
	room = MIN(room, limit);
	buffer = malloc(room);
	error = buffer ? sdc_os_read_at(image->fd, buffer, room, offset) : ENOMEM;
	if (!error && !memchr(buffer, '\0', room))
		error = EBADMSG;
	if (!error) {
		free(*string);
		*string = strdup(buffer);
		error = *string ? 0 : ENOMEM;
	}
	free(buffer);
	return error;
}

static int read_names(const struct sdc_image *image, struct sdc_dynamic *dynamic)
{
	int error = 0;

	dynamic->needs = calloc(image->entry_count + 1, sizeof(*dynamic->needs));
	if (!dynamic->needs)
		return ENOMEM;
	for (size_t i = 0; !error && i < image->entry_count; i++) {
		uint64_t index = image->entries[i].d_un.d_val;

		switch (image->entries[i].d_tag) {
		case DT_SONAME:
			error = read_string(image, index, SDC_PATH_MAX, &dynamic->soname);
			break;
		case DT_RUNPATH:
			error = read_string(image, index, MAX_SEARCH_PATH, &dynamic->runpath);
			break;
		case DT_RPATH:
			error = read_string(image, index, MAX_SEARCH_PATH, &dynamic->rpath);
			break;
		case DT_SYMBOLIC:
			dynamic->symbolic = true;
			break;
		case DT_FLAGS:
			dynamic->symbolic |= (index & DF_SYMBOLIC) != 0;
			break;
		case DT_VERNEED:
			dynamic->versioned = true;
			break;
		case DT_NEEDED:
		case DT_AUXILIARY:
		case DT_FILTER:
			error = read_string(
				image, index, SDC_PATH_MAX, &dynamic->needs[dynamic->need_count++]);
			break;
		default:
			break;
		}
	}
	return error;
}

static int read_image(int fd, uint64_t size, bool programs, struct sdc_dynamic *dynamic)
{
	struct sdc_image image = { .fd = fd, .size = size, .programs = programs };
	int error;

	*dynamic = (struct sdc_dynamic){ 0 };
	error = sdc_image_read_segments(&image);
	dynamic->machine = image.machine;
	if (!error)
		error = sdc_image_read_entries(&image);
	if (!error && !programs && (sdc_image_value(&image, DT_FLAGS_1) & DF_1_PIE))
		error = ENOEXEC;
	if (!error)
		error = read_names(&image, dynamic);
	sdc_image_free(&image);
	return error;
}

int sdc_dynamic_read(int fd, uint64_t size, struct sdc_dynamic *dynamic)
{
	return read_image(fd, size, false, dynamic);
}

int sdc_dynamic_read_any(int fd, uint64_t size, struct sdc_dynamic *dynamic)
{
	return read_image(fd, size, true, dynamic);
}

int sdc_dynamic_read_path(const char *path, struct sdc_dynamic *dynamic)
{
	struct sdc_file_info status;
	int fd, error = sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &status);

	*dynamic = (struct sdc_dynamic){ 0 };
	if (!error)
		error = read_image(fd, status.size, true, dynamic);
	if (error)
		sdc_dynamic_free(dynamic);
	sdc_os_close(&fd);
	return error;
}

static int find_build_id(const struct sdc_image *image, const Elf64_Phdr *segment, uint64_t *id)
{
	unsigned char notes[KIB];
	size_t size = MIN(segment->p_filesz, sizeof(notes));
	int error = sdc_os_read_at(image->fd, notes, size, segment->p_offset);
	const unsigned char *found = sdc_find_note(notes, error ? 0 : size, segment->p_align,
		ELF_NOTE_GNU, NT_GNU_BUILD_ID, sizeof(*id));

	for (size_t i = 0; found && i < sizeof(*id); i++)
		*id = *id << 8 | found[i];
	return error;
}

int sdc_dynamic_build_id(int fd, uint64_t size, uint64_t *id)
{
	struct sdc_image image = { .fd = fd, .size = size, .programs = true };
	int error = sdc_image_read_segments(&image);

	*id = 0;
	for (size_t i = 0; !error && !*id && i < image.segment_count; i++) {
		const Elf64_Phdr *segment = &image.segments[i];

		if (segment->p_type == PT_NOTE &&
			sdc_image_has(&image, segment->p_offset, segment->p_filesz))
			error = find_build_id(&image, segment, id);
	}
	sdc_image_free(&image);
	return error == ENOEXEC || error == EBADMSG ? 0 : error;
}

void sdc_dynamic_free(struct sdc_dynamic *dynamic)
{
	for (size_t i = 0; i < dynamic->need_count; i++)
		free(dynamic->needs[i]);
	free(dynamic->needs);
	free(dynamic->soname);
	free(dynamic->runpath);
	free(dynamic->rpath);
	*dynamic = (struct sdc_dynamic){ 0 };
}
