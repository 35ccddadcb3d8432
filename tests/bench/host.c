/*
 * The benchmarks' host: `verify [THREADS]`, `open OPTIONS`, `select`, `time` (of an open), or
 * nothing. Built WITHOUT_SIDECAR, it takes the path of a library to dlopen in the place of `open`.
 *
 * With the option "background", the load runs beside other work. With "hold", the host stays until
 * its input ends.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <sidecar.h>

#define WORK_SECONDS 0.6

static const char *words = "";

static int run_kernel(void *symbol)
{
	int (*answer)(void) = __extension__(int (*)(void)) symbol;

	if (!answer || printf("%d\n", answer()) < 0 || fflush(stdout) != 0)
		return 1;
	return strstr(words, "hold") && getchar() != EOF;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Keeps one core busy, as reading a model would. */
static void work(void)
{
	for (const double end = now() + WORK_SECONDS; now() < end;)
		continue;
}

#ifdef WITHOUT_SIDECAR

/* Does all that SIDECAR_MAKE_CONTEXT does ahead of the first kernel. */
static void *load_with_context(void *path)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;

	(__extension__(int (*)(unsigned)) dlsym(driver, "cuInit"))(0);
	(__extension__(int (*)(void **, int)) dlsym(driver, "cuDevicePrimaryCtxRetain"))(
		&context, 0);
	return dlopen(path, RTLD_NOW);
}

int main(int argc, char **argv)
{
	void *library = NULL;
	pthread_t thread;

	if (argc < 2)
		return 0;
	words = argc > 2 ? argv[2] : "";
	if (!strstr(words, "background")) {
		library = dlopen(argv[1], RTLD_NOW);
	} else if (pthread_create(&thread, NULL, load_with_context, argv[1]) == 0) {
		work();
		pthread_join(thread, &library);
	}
	return run_kernel(dlsym(library, "b_answer"));
}

#else

SIDECAR_DECLARE(bench);

static int time_select(const struct sidecar *backend)
{
	const struct sidecar_query query = { sizeof(query), 0, "family5", "bf16", "nt", 200, 8, 8,
		0 };
	const struct sidecar_operation *operation;
	const int calls = 10000000;
	clock_t start = clock();

	for (int i = 0; i < calls; i++) {
		if (sidecar_select(backend, &query, &operation) != SIDECAR_SELECTED)
			return 1;
	}
	printf("%.0f\n", (double)(clock() - start) * (1e9 / CLOCKS_PER_SEC) / calls);
	return 0;
}

static enum sidecar_status open_stage(const struct sidecar_options *options,
	struct sidecar **backend, struct sidecar_error *error)
{
	const struct sidecar_variant variant = { bench, "stage" };
	struct sidecar_pending *pending;

	if (!strstr(words, "background"))
		return sidecar_open(bench, "stage", options, backend, error);
	if (sidecar_open_begin(&variant, 1, options, &pending, error) != SIDECAR_OK)
		return error->status;
	work();
	return sidecar_open_finish(pending, backend, NULL, error);
}

int main(int argc, char **argv)
{
	struct sidecar_options options = SIDECAR_OPTIONS_INIT;
	struct sidecar *backend = NULL;
	struct sidecar_error error;
	const double start = now();

	if (argc < 2)
		return 0;
	words = argc > 2 ? argv[2] : "";
	options.threads = (uint32_t)strtoul(words, NULL, 10);
	options.flags = (strstr(words, "context") ? SIDECAR_MAKE_CONTEXT : 0) |
		(strstr(words, "share") ? SIDECAR_SHARE_COPIES : 0) |
		(strstr(words, "place") ? SIDECAR_IN_PLACE : 0);
	options.remember_in = strstr(words, "remember") ? "cache" : NULL;
	if (strcmp(argv[1], "verify") == 0 ? sidecar_verify(bench, "stage", &options, &error)
					   : open_stage(&options, &backend, &error)) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	if (strcmp(argv[1], "time") == 0)
		return printf("%f\n", now() - start) < 0;
	if (strcmp(argv[1], "select") == 0)
		return time_select(backend);
	return backend ? run_kernel(sidecar_symbol(backend, "b_answer")) : 0;
}

#endif
