/* The test cases of the row operations. The generated kernels use them too. */
#ifndef ROWOPS_ROW_CASES_H
#define ROWOPS_ROW_CASES_H

#include "problem.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Each variant of a row operation, in the four tables below, is run at each of these shapes. */
static const struct problem shapes[] = {
	{ .rows = 1, .columns = 514 },
	/*
	 * With a small epsilon, some seeds would give a row whose variance is too low for float32.
	 */
	{ .rows = 41, .columns = 1, .epsilon = 1 },
	{ .rows = 25, .columns = 3, .epsilon = 1 },
	{ .rows = 19, .columns = 4, .epsilon = 1 },
	{ .rows = 7, .columns = 1031 },
	{ .rows = 33, .columns = 4096 },
	{ .rows = 3, .columns = 4096, .flags = MISALIGNED },
	{ .rows = 3, .columns = 2564, .flags = IN_PLACE },
	/* Around the widest row that fits in registers, and far wider. */
	{ .rows = 2, .columns = 16384 },
	{ .rows = 2, .columns = 16385, .flags = IN_PLACE },
	{ .rows = 2, .columns = 16388, .flags = IN_PLACE },
	{ .rows = 2, .columns = 100000 },
	{ .rows = 2, .columns = 100003 },
	/* More rows than a grid has blocks. */
	{ .rows = 66000, .columns = 8, .epsilon = 1 },
	/* Epsilon dominates the variance. */
	{ .rows = 4, .columns = 260, .spread = 1e-3F },
	{ .rows = 4, .columns = 260, .epsilon = 2 },
};

static const struct problem rmsnorms[] = {
	{ .operation = RMSNORM },
	{ .operation = RMSNORM, .flags = WEIGHT },
	{ .operation = RMSNORM, .flags = RESIDUAL },
	{ .operation = RMSNORM, .flags = RESIDUAL | WEIGHT },
};

static const struct problem layernorms[] = {
	{ .operation = LAYERNORM, .flags = WEIGHT | BIAS },
	{ .operation = LAYERNORM, .flags = BIAS },
	/* Computing the variance as mean(x^2) - mean(x)^2 would lose precision here. */
	{ .operation = LAYERNORM, .flags = WEIGHT | BIAS, .centre = 16 },
};

static const struct problem softmaxes[] = {
	{ .operation = SOFTMAX, .spread = 3 },
	{ .operation = SOFTMAX, .flags = MASKED },
	/* exp(x) overflows or underflows unless the row's maximum is subtracted first. */
	{ .operation = SOFTMAX, .centre = 1000, .spread = 100 },
	{ .operation = SOFTMAX, .centre = -1000 },
};

static const struct problem swiglus[] = {
	{ .operation = SWIGLU, .spread = 4 },
	{ .operation = SWIGLU, .centre = 20, .spread = 200 },
};

static inline struct problem combine(struct problem shape, const struct problem *form)
{
	shape.operation = form->operation;
	shape.flags |= form->flags;
	/* Next to a large centre, a small spread would be lost to rounding. */
	shape.spread = form->centre != 0 || shape.spread == 0 ? form->spread : shape.spread;
	shape.centre = form->centre;
	return shape;
}

#endif
