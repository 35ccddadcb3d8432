/* Converts grouped int4 weights, once, into the bf16 image that the matrix product reads. */
#ifndef ROWOPS_INT4_H
#define ROWOPS_INT4_H

#include <stdbool.h>

#include "../rowops.h"

#define INT4_GROUP 64

enum int4_layout {
	/* [N][K], two to a byte with the even k in the low nibble. Each row starts a new byte. */
	INT4_ROWS_LOW_FIRST = 1,
};

/* A weight is (nibble - 8) times its group's scale, rounded to the nearest even bf16. */
struct int4_weights {
	enum int4_layout layout;
	size_t group, n, k;
	const uint8_t *nibbles;
	const float *scales; /* one for each group of each row; a row's last group may be partial */
};

/* Start it as { 0 }. The caller frees @values. */
struct bf16_image {
	rowops_bf16 *values; /* [n][k] */
	size_t n, k;
	/*
	 * 0 unless the image is complete. Otherwise no other preparation in this process has the
	 * same number, so it identifies the contents, which the address does not.
	 */
	uint64_t version;
};

/*
 * Fills @image, on @threads threads or all cores if that is 0. The bytes do not depend on the
 * number. Returns NULL, or why it declined the weights; the image is then not valid.
 */
const char *int4_prepare(
	struct bf16_image *image, const struct int4_weights *weights, unsigned threads);

#endif
