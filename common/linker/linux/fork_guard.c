/* The process lock, and the fork handlers. */
#include "common/linker/linux/fork_guard.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <time.h>

/*
 * A fork waits at most 2 s, to avoid a deadlock: the forking thread may be in a constructor, and so
 * hold the linker's lock that the other thread is waiting for.
 */
#define PAUSE_NS 500000
#define MAX_PAUSES 4000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct sdc_loader_call *calls;
static const struct r_debug *_Atomic loader;
static bool forked_in_change;

static bool is_own(const struct sdc_loader_call *call)
{
	return pthread_equal(call->thread, pthread_self());
}

static bool others_are_in_loader(void)
{
	const struct sdc_loader_call *call = calls;

	while (call && is_own(call))
		call = call->next;
	return call;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
	for (int i = 0; i < MAX_PAUSES && others_are_in_loader(); i++) {
		pthread_mutex_unlock(&lock);
		nanosleep(&(struct timespec){ 0, PAUSE_NS }, NULL);
		pthread_mutex_lock(&lock);
	}
}

static bool loader_is_changing(void)
{
	return loader && loader->r_state != RT_CONSISTENT;
}

static void in_child(void)
{
	for (struct sdc_loader_call **link = &calls; *link;) {
		if (is_own(*link))
			link = &(*link)->next;
		else
			*link = (*link)->next;
	}
	forked_in_change = loader_is_changing();
	pthread_mutex_unlock(&lock);
}

static void add_handlers(void)
{
	pthread_atfork(before_fork, sdc_process_unlock, in_child);
}

/* A host's constructor may run before this one, so sdc_process_lock() adds the handlers too. */
__attribute__((constructor)) static void start(void)
{
	loader = dlsym(RTLD_DEFAULT, "_r_debug");
	pthread_once(&once, add_handlers);
}

void sdc_process_lock(void)
{
	pthread_once(&once, add_handlers);
	pthread_mutex_lock(&lock);
}

void sdc_process_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void sdc_loader_enter(struct sdc_loader_call *call)
{
	sdc_process_lock();
	*call = (struct sdc_loader_call){ calls, pthread_self() };
	calls = call;
	sdc_process_unlock();
}

void sdc_loader_leave(struct sdc_loader_call *call)
{
	struct sdc_loader_call **link = &calls;

	sdc_process_lock();
	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	sdc_process_unlock();
}

bool sdc_loader_is_broken(void)
{
	return forked_in_change && loader_is_changing();
}
