/* The driver floors and the Tegra rule, against values from NVIDIA's manuals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/targets.h"

static void ptx_needs_its_own_release(void **state)
{
	(void)state;
	assert_int_equal(sdc_cuda_for_ptx(7, 8), SDC_CUDA(11, 8));
	assert_int_equal(sdc_cuda_for_ptx(8, 5), SDC_CUDA(12, 5));
	assert_int_equal(sdc_cuda_for_ptx(8, 7), SDC_CUDA(12, 8));
	assert_int_equal(sdc_cuda_for_ptx(9, 0), SDC_CUDA(13, 0));
	assert_true(sdc_cuda_for_ptx(10, 0) > sdc_driver_cuda(615));
}

static void a_cubin_needs_its_major_and_its_target(void **state)
{
	(void)state;
	assert_int_equal(sdc_cuda_for_toolkit(SDC_CUDA(12, 9)), SDC_CUDA(12, 0));
	assert_int_equal(sdc_cuda_for_toolkit(SDC_CUDA(10, 2)), SDC_CUDA(10, 2));
	assert_int_equal(sdc_cuda_for_target((struct sdc_target){ 89, false, 0 }), SDC_CUDA(11, 8));
	assert_int_equal(
		sdc_cuda_for_target((struct sdc_target){ 107, false, 'f' }), SDC_CUDA(13, 4));
	assert_int_equal(
		sdc_cuda_for_target((struct sdc_target){ 120, false, 0 }), SDC_CUDA(12, 8));
	assert_int_equal(
		sdc_cuda_for_target((struct sdc_target){ 100, false, 'f' }), SDC_CUDA(12, 9));
}

static void branches_and_versions(void **state)
{
	(void)state;
	assert_int_equal(sdc_driver_branch(SDC_CUDA(12, 0)), 525);
	assert_int_equal(sdc_driver_branch(SDC_CUDA(13, 0)), 580);
	assert_int_equal(sdc_driver_branch(SDC_CUDA(40, 0)), 0);
	assert_int_equal(sdc_driver_cuda(572), SDC_CUDA(12, 8));
	assert_int_equal(sdc_driver_cuda(340), 0);
}

static void tegra_takes_only_its_own_cubin_or_ptx(void **state)
{
	(void)state;
	assert_false(sdc_target_runs_on((struct sdc_target){ 80, false, 0 }, 87));
	assert_false(sdc_target_runs_on((struct sdc_target){ 87, false, 0 }, 89));
	assert_true(sdc_target_runs_on((struct sdc_target){ 87, false, 0 }, 87));
	assert_true(sdc_target_runs_on((struct sdc_target){ 80, true, 0 }, 87));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ptx_needs_its_own_release),
		cmocka_unit_test(a_cubin_needs_its_major_and_its_target),
		cmocka_unit_test(branches_and_versions),
		cmocka_unit_test(tegra_takes_only_its_own_cubin_or_ptx),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
