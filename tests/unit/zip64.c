/* Where Zip64 begins, and its bytes, without archives of that size. The offsets are APPNOTE's. */
#include "release/zip/layout.h"
#include "tests/unit/unit.h"

#define FULL 0xffffffffU

static unsigned char out[SDC_ZIP_RECORD_MAX];

TEST(sizes)
{
	struct sdc_file file = { .name = "a", .size = FULL - 1 };
	struct sdc_zip_member member = { .file = &file, .packed = 5 };

	assert_int_equal(sdc_zip_local_header(&member, out), 31);
	assert_int_equal(sdc_get_le(out + 22, 4), FULL - 1);
	/* Deflated, these same bytes could grow past the limit. */
	member.deflated = true;
	assert_int_equal(sdc_zip_local_header(&member, out), 51);
	assert_int_equal(sdc_get_le(out + 4, 2), 45);
	assert_int_equal(sdc_get_le(out + 18, 8), UINT64_MAX);
	assert_memory_equal(out + 31, "\1\0\20\0\376\377\377\377\0\0\0\0\5\0\0\0\0\0\0\0", 20);
	member.packed = 0;
	sdc_zip_read_local_header(&member, out);
	assert_int_equal(member.packed, 5);
	member.deflated = false;
	file.size = FULL;
	assert_int_equal(sdc_zip_central_header(&member, out), 67);
}

TEST(offsets)
{
	struct sdc_file file = { .name = "a", .size = 1 };
	struct sdc_zip_member member = { .file = &file, .packed = 1, .offset = FULL - 1 };

	assert_int_equal(sdc_zip_central_header(&member, out), 47);
	member.offset = (uint64_t)FULL + 3;
	assert_int_equal(sdc_zip_central_header(&member, out), 59);
	assert_int_equal(sdc_get_le(out + 42, 4), FULL);
	assert_memory_equal(out + 47, "\1\0\10\0\2\0\0\0\1\0\0\0", 12);
	assert_int_equal(sdc_zip_local_header(&member, out), 31);
	assert_int_equal(sdc_get_le(out + 4, 2), 45);
}

TEST(end_records)
{
	assert_int_equal(sdc_zip_end(65534, FULL - 1, 100, out), 22);
	assert_int_equal(sdc_zip_end(1, FULL, 100, out), 98);
	assert_int_equal(sdc_zip_end(65535, 1000, 100, out), 98);
	assert_int_equal(sdc_get_le(out + 32, 8), 65535);
	assert_int_equal(sdc_get_le(out + 48, 8), 1000);
	assert_int_equal(sdc_get_le(out + 56 + 8, 8), 1100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes),
		cmocka_unit_test(offsets),
		cmocka_unit_test(end_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
