/* Stands in for libsidecar in the ggml example, so that the host loads its backend unchecked. */
#include <stdio.h>

#include <sidecar.h>

static char handle;

enum sidecar_status sidecar_open_begin(const struct sidecar_variant *variants, size_t count,
	const struct sidecar_options *options, struct sidecar_pending **pending,
	struct sidecar_error *error)
{
	(void)variants, (void)count, (void)options, (void)error;
	*pending = (struct sidecar_pending *)&handle;
	return SIDECAR_OK;
}

enum sidecar_status sidecar_open_finish(struct sidecar_pending *pending, struct sidecar **backend,
	size_t *chosen, struct sidecar_error *errors)
{
	(void)pending, (void)errors;
	if (chosen)
		*chosen = 0;
	*backend = (struct sidecar *)&handle;
	return SIDECAR_OK;
}

void sidecar_open_cancel(struct sidecar_pending *pending)
{
	(void)pending;
}

const char *sidecar_library_path(const struct sidecar *backend, const char *file)
{
	static char path[256];

	(void)backend;
	snprintf(path, sizeof(path), "stage/%s", file);
	return path;
}

const char *sidecar_status_name(enum sidecar_status status)
{
	(void)status;
	return "unchecked";
}
