/* A host that uses cuBLAS if it is available, without linking to any CUDA library. */
#include <stdio.h>

#include <sidecar.h>

SIDECAR_DECLARE(cublas_cuda13);

typedef int get_property_fn(int which, int *value);

int main(void)
{
	struct sidecar *backend;
	struct sidecar_error error;
	int major = 0;

	if (sidecar_open(cublas_cuda13, "backends/cublas", NULL, &backend, &error) != SIDECAR_OK) {
		printf("carrying on without cuBLAS: %s\n", error.message);
		return 0;
	}
	(__extension__(get_property_fn *) sidecar_symbol(backend, "cublasGetProperty"))(0, &major);
	printf("cuBLAS %d is verified and loaded\n", major);
	sidecar_close(backend);
	return 0;
}
