/*
 * Two zip readers can disagree about one archive, so ours are not interpreted at all: the only
 * container accepted is the one that `pack` would write around the same data.
 */
#include "release/zip/container.h"

uint64_t sdc_container_limit(const struct sdc_registry *registry)
{
	uint64_t limit = 256 * MIB;

	for (size_t i = 0; i < registry->file_count; i++)
		limit += 4 * registry->files[i].size + 4 * KIB;
	return limit;
}

struct walk {
	struct sdc_container *container;
	uint64_t at;
	int error;
	unsigned char found[SDC_ZIP_RECORD_ROOM], expected[SDC_ZIP_RECORD_ROOM];
};

static bool look(struct walk *walk, size_t length)
{
	if (length > walk->container->size - walk->at)
		return false;
	walk->error = sdc_os_read_at(walk->container->fd, walk->found, length, walk->at);
	return !walk->error;
}

/* Steps over the next @length bytes as far as they are the expected ones. */
static bool step_over(struct walk *walk, size_t length)
{
	size_t same = 0;

	while (same < length && walk->found[same] == walk->expected[same])
		same++;
	walk->at += same;
	return same == length;
}

static bool expect(struct walk *walk, size_t length)
{
	return look(walk, length) && step_over(walk, length);
}

static bool walk_member(struct walk *walk, struct sdc_zip_member *member)
{
	member->offset = walk->at;
	if (!look(walk, sdc_zip_local_header(member, walk->expected)))
		return false;
	/* These two are the data's own; inflating it will check both. */
	sdc_zip_adopt_header(member, walk->found);
	if (!step_over(walk, sdc_zip_local_header(member, walk->expected)) ||
		member->packed > walk->container->size - walk->at ||
		(!member->deflated && member->packed != member->file->size))
		return false;
	walk->at += member->packed;
	return true;
}

enum sidecar_status sdc_container_walk(struct sdc_container *container, struct sdc_report *report)
{
	size_t count = container->registry->file_count;
	struct walk walk = { .container = container };
	uint64_t directory;
	bool exact = true;

	for (size_t i = 0; exact && i < count; i++)
		exact = walk_member(&walk, &container->members[i]);
	directory = walk.at;
	for (size_t i = 0; exact && i < count; i++)
		exact = expect(
			&walk, sdc_zip_central_header(&container->members[i], walk.expected));
	exact = exact &&
		expect(&walk, sdc_zip_end(count, directory, walk.at - directory, walk.expected));
	container->exact = exact && walk.at == container->size;
	container->first_difference = walk.at;
	return walk.error ? sdc_fail_errno(report, walk.error, container->name, "read it")
			  : SIDECAR_OK;
}
