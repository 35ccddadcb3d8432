/*
 * Runs a function on a temporary stack. Another thread would not do, because a caller that is in a
 * library's constructor holds the dynamic loader's lock.
 */
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "os/os.h"

#define KIB ((size_t)1024)

/* libsidecar needs half of this. The rest is for the loader and the package's constructors. */
#define ENOUGH (256 * KIB)
#define TEMPORARY_SIZE (8192 * KIB)
#define GUARD_SIZE (64 * KIB)

/* It lies above the temporary stack. */
struct call {
	ucontext_t caller, callee;
	void (*run)(void *context);
	void *context;
};

static bool has_enough(void)
{
	pthread_attr_t attributes;
	void *lowest = NULL;
	uintptr_t left;
	size_t size = 0;

	if (pthread_getattr_np(pthread_self(), &attributes) != 0)
		return true;
	pthread_attr_getstack(&attributes, &lowest, &size);
	pthread_attr_destroy(&attributes);
	left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
	/* Outside the thread's stack, this is a coroutine's, whose size is not known. */
	return left >= ENOUGH && left <= size;
}

/* makecontext() passes only ints. */
static void enter(unsigned first, unsigned second)
{
	const unsigned halves[] = { first, second };
	const struct call *call;

	memcpy(&call, halves, sizeof(halves));
	call->run(call->context);
}

static bool call_on_temporary_stack(void (*run)(void *context), void *context)
{
	const size_t size = TEMPORARY_SIZE + sizeof(struct call);
	char *stack = mmap(NULL, size, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	struct call *call;
	unsigned halves[2];

	if (stack == MAP_FAILED)
		return false;
	mprotect(stack, GUARD_SIZE, PROT_NONE);
	call = (void *)(stack + TEMPORARY_SIZE);
	call->run = run;
	call->context = context;
	getcontext(&call->callee);
	call->callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = TEMPORARY_SIZE };
	call->callee.uc_link = &call->caller;
	memcpy(halves, &call, sizeof(halves));
	makecontext(&call->callee, (void (*)(void))enter, 2, halves[0], halves[1]);
	swapcontext(&call->caller, &call->callee);
	munmap(stack, size);
	return true;
}

bool sdc_os_call_with_stack(void (*run)(void *context), void *context)
{
	bool called = true;
	int cancel;

	/* A thread that was cancelled in there would leave the probe and the workers behind. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	if (has_enough())
		run(context);
	else
		called = call_on_temporary_stack(run, context);
	pthread_setcancelstate(cancel, NULL);
	return called;
}
