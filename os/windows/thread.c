/* Threads. Windows's initial value for a lock or a condition is all zeros. */
#include <process.h>

#include "os/windows/system.h"

/* As on Linux. Only the pages that are used take memory. */
#define STACK_SIZE (8U << 20)

/* libsidecar needs half of this. The rest is for the loader and the package's constructors. */
#define ENOUGH_STACK (384U << 10)

static DWORD timeout(int64_t ms)
{
	return ms < 0 ? INFINITE : (DWORD)min(ms, INFINITE - 1);
}

void sdc_os_mutex_lock(struct sdc_mutex *mutex)
{
	AcquireSRWLockExclusive((void *)mutex);
}

void sdc_os_mutex_unlock(struct sdc_mutex *mutex)
{
	ReleaseSRWLockExclusive((void *)mutex);
}

void sdc_os_condition_wait(struct sdc_condition *condition, struct sdc_mutex *mutex, int64_t ms)
{
	SleepConditionVariableSRW((void *)condition, (void *)mutex, timeout(ms), 0);
}

void sdc_os_condition_wake_all(struct sdc_condition *condition)
{
	WakeAllConditionVariable((void *)condition);
}

struct thread_start {
	void *(*run)(void *);
	void *context;
};

static unsigned __stdcall enter_thread(void *given)
{
	const struct thread_start start = *(struct thread_start *)given;

	free(given);
	start.run(start.context);
	return 0;
}

int sdc_os_thread_start(struct sdc_thread *thread, void *(*run)(void *), void *context)
{
	struct thread_start *start = malloc(sizeof(*start));

	thread->opaque = 0;
	if (!start)
		return ENOMEM;
	*start = (struct thread_start){ run, context };
	thread->opaque = _beginthreadex(
		NULL, STACK_SIZE, enter_thread, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
	if (thread->opaque)
		return 0;
	free(start);
	return EAGAIN;
}

static bool wait_and_close(struct sdc_thread thread, int64_t ms)
{
	HANDLE handle = sdc_handle((int)thread.opaque);
	bool ended = WaitForSingleObject(handle, timeout(ms)) == WAIT_OBJECT_0;

	CloseHandle(handle);
	return ended;
}

void sdc_os_thread_join(struct sdc_thread thread)
{
	wait_and_close(thread, -1);
}

bool sdc_os_thread_join_within(struct sdc_thread thread, int64_t ms)
{
	return wait_and_close(thread, max(ms, 0));
}

struct call {
	void (*run)(void *context);
	void *context, *caller;
};

static void CALLBACK enter_fiber(void *given)
{
	const struct call *call = given;

	call->run(call->context);
	SwitchToFiber(call->caller);
}

/* gcc 12 takes GetCurrentFiber()'s offset in the thread's block for an address. */
#pragma GCC diagnostic ignored "-Warray-bounds"

static bool call_in_fiber(struct call *call)
{
	const bool was_fiber = IsThreadAFiber();
	void *fiber = CreateFiberEx(0, STACK_SIZE, 0, enter_fiber, call);

	if (!fiber)
		return false;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	call->caller = was_fiber ? GetCurrentFiber() : ConvertThreadToFiber(NULL);
	if (call->caller)
		SwitchToFiber(fiber);
	DeleteFiber(fiber);
	if (call->caller && !was_fiber)
		ConvertFiberToThread();
	return call->caller != NULL;
}

bool sdc_os_call_with_stack(void (*run)(void *context), void *context)
{
	struct call call = { run, context, NULL };
	const uintptr_t here = (uintptr_t)&call;
	ULONG_PTR low, high;

	GetCurrentThreadStackLimits(&low, &high);
	if (here < low + ENOUGH_STACK || here > high)
		return call_in_fiber(&call);
	run(context);
	return true;
}

/* Windows counts a thread's time too coarsely to tell. */
bool sdc_os_thread_is_crowded(int64_t started_us)
{
	(void)started_us;
	return false;
}
