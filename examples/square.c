/* The smallest backend: one function and its smoke test. It needs no GPU. */
#include <sidecar_test.h>

double square(double x);
sidecar_test_fn square_smoke, square_smoke_reference;

double square(double x)
{
	return x * x;
}

static uint64_t input(const struct sidecar_test *test)
{
	return test->seed % 100 + 3;
}

int square_smoke(const struct sidecar_test *test, double *out, size_t *count)
{
	out[0] = square((double)input(test));
	*count = 1;
	return 0;
}

int square_smoke_reference(const struct sidecar_test *test, double *out, size_t *count)
{
	out[0] = (double)(input(test) * input(test));
	*count = 1;
	return 0;
}
