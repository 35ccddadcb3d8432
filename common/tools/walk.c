/* Walks a tree of folders. */
#include "common/tools/walk.h"

#include <string.h>

#include "common/text.h"

struct walk {
	char path[SDC_PATH_MAX +
		512]; /* a longer one than the system takes is visited with an error */
	size_t root_length; /* with the slash after it */
	unsigned follow;
	sdc_walk_fn *visit;
	void *context;
};

struct ancestor {
	const struct ancestor *parent;
	struct sdc_file_id id;
};

static void examine(
	const struct walk *walk, const struct ancestor *above, struct sdc_walk_entry *entry)
{
	struct sdc_file_info target;

	entry->error = sdc_os_link_info(SDC_WORKING_FOLDER, entry->path, &entry->info);
	entry->is_link = entry->info.kind == SDC_LINK;
	if (entry->is_link && entry->depth < walk->follow) {
		int error = sdc_os_info(SDC_WORKING_FOLDER, entry->path, &target);

		if (!error)
			entry->info = target;
		else if (error != ENOENT && error != ENOTDIR && error != ELOOP)
			entry->error = error;
	}
	for (; above && entry->info.kind == SDC_FOLDER; above = above->parent) {
		if (sdc_file_id_equal(above->id, entry->info.id))
			entry->error = ELOOP;
	}
}

/* Visits what walk->path names. Returns false to stop. */
static bool descend(struct walk *walk, const struct ancestor *above, unsigned depth)
{
	struct sdc_walk_entry entry = { walk->path, depth ? walk->path + walk->root_length : "",
		.depth = depth };
	const size_t length = strlen(walk->path);
	enum sdc_walk_action action;
	struct sdc_listing listing;
	bool going = true;

	examine(walk, above, &entry);
	action = walk->visit(walk->context, &entry);
	if (action != SDC_WALK_CONTINUE || entry.error || entry.info.kind != SDC_FOLDER)
		return action != SDC_WALK_STOP;
	entry.error = sdc_os_list(walk->path, &listing);
	for (size_t i = 0; going && i < listing.count; i++) {
		snprintf(walk->path + length, sizeof(walk->path) - length, "%s%s",
			walk->path[length - 1] == '/' ? "" : "/", listing.names[i]);
		going = descend(walk, &(struct ancestor){ above, entry.info.id }, depth + 1);
	}
	sdc_os_listing_free(&listing);
	walk->path[length] = '\0';
	entry.leaving = true;
	return going && walk->visit(walk->context, &entry) != SDC_WALK_STOP;
}

void sdc_walk(const char *root, unsigned follow, sdc_walk_fn *visit, void *context)
{
	struct walk walk = { "", strlen(root) + !sdc_ends_with(root, "/"), follow, visit, context };

	snprintf(walk.path, sizeof(walk.path), "%s", root);
	descend(&walk, NULL, 0);
}
