/* What a backend needs in order to write its smoke test. It links nothing of sidecar's. */
#ifndef SIDECAR_TEST_H
#define SIDECAR_TEST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most results that a test function may return. */
#define SIDECAR_TEST_ROOM (1u << 20)

/* "There is no device to run on." It equals cudaErrorNoDevice and CUDA_ERROR_NO_DEVICE. */
#define SIDECAR_TEST_NO_DEVICE 100

/* "This case does not apply to this device." A named test may return it; a smoke test may not. */
#define SIDECAR_TEST_SKIP (-77)

/* Later versions add fields at the end only; @size tells which are there. */
struct sidecar_test {
	uint32_t size; /* sizeof(struct sidecar_test) */
	int32_t device; /* the CUDA ordinal to run on, or -1 in a package without CUDA */
	uint64_t index; /* which case to run; 0 in a smoke test */
	uint64_t seed; /* fresh for each run, and the same for a test and its reference */

	/*
	 * Gives the verified bytes of the package file @name, followed by a NUL that @size does
	 * not count, so that PTX can go straight to the driver. They stay valid until the process
	 * ends. Returns 0, or nonzero if the registry has no such file or its bytes differ.
	 */
	int (*file)(const struct sidecar_test *test, const char *name, const void **bytes,
		size_t *size);

	/*
	 * Gives a symbol that one of the package's own libraries defines, or NULL. The registry
	 * need not name it, and the test need not link to that library.
	 */
	void *(*symbol)(const struct sidecar_test *test, const char *name);
};

/*
 * An ELF note that records sizeof(struct sidecar_test) in the library. Its tests get that value in
 * @size, so they still find the size that they were compiled with when the struct has grown.
 */
#if defined(__ELF__) && defined(__GNUC__) && !defined(__CUDA_ARCH__)
__asm__(".pushsection .note.sidecar, \"a\", %note\n"
	".balign 4\n"
	".long 8, 4, 1\n"
	".asciz \"sidecar\"\n"
	".long 40\n"
	".popsection");
#endif

/*
 * Computes the results for the inputs that test->seed gives. *count is the room in @out on entry
 * and the number of results on return. Returns 0, SIDECAR_TEST_NO_DEVICE or an error; return CUDA's
 * errors as they are, and the refusal will explain them.
 *
 * The test passes when both functions give the same count, every value is finite, the largest
 * |reference| is not zero, and each |test - reference| is at most the tolerance times that largest
 * |reference|. Both buffers start out as NaN.
 */
typedef int sidecar_test_fn(const struct sidecar_test *test, double *out, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
