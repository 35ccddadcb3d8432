/* Threads, on POSIX threads. glibc's initial value for a mutex or condition is all zeros. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "os/os.h"

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(struct sdc_mutex), "it must fit");
_Static_assert(sizeof(pthread_cond_t) <= sizeof(struct sdc_condition), "it must fit");

static struct timespec deadline_after(int64_t ms)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += ms % 1000 * 1000000;
	deadline.tv_sec += ms / 1000 + deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;
	return deadline;
}

void sdc_os_mutex_lock(struct sdc_mutex *mutex)
{
	pthread_mutex_lock((void *)mutex);
}

void sdc_os_mutex_unlock(struct sdc_mutex *mutex)
{
	pthread_mutex_unlock((void *)mutex);
}

void sdc_os_condition_wait(struct sdc_condition *condition, struct sdc_mutex *mutex, int64_t ms)
{
	struct timespec deadline;

	if (ms < 0) {
		pthread_cond_wait((void *)condition, (void *)mutex);
		return;
	}
	deadline = deadline_after(ms);
	pthread_cond_timedwait((void *)condition, (void *)mutex, &deadline);
}

void sdc_os_condition_wake_all(struct sdc_condition *condition)
{
	pthread_cond_broadcast((void *)condition);
}

int sdc_os_thread_start(struct sdc_thread *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	pthread_t started = 0;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&started, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	thread->opaque = started;
	return error;
}

void sdc_os_thread_join(struct sdc_thread thread)
{
	pthread_join(thread.opaque, NULL);
}

bool sdc_os_thread_join_within(struct sdc_thread thread, int64_t ms)
{
	const struct timespec deadline = deadline_after(ms > 0 ? ms : 0);
	bool ended = pthread_timedjoin_np(thread.opaque, NULL, &deadline) == 0;

	if (!ended)
		pthread_detach(thread.opaque);
	return ended;
}

/* A thread that waits for the disk gives its core up by itself. */
bool sdc_os_thread_is_crowded(int64_t started_us)
{
	struct timespec used;
	struct rusage usage;

	return getrusage(RUSAGE_THREAD, &usage) == 0 && usage.ru_nivcsw > usage.ru_nvcsw &&
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0 &&
		sdc_os_now_us() - started_us > 3 * (used.tv_sec * 1000000 + used.tv_nsec / 1000);
}
