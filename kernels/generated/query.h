/* How a problem is named in the registry. The generator and the host must agree on this. */
#ifndef ROWOPS_QUERY_H
#define ROWOPS_QUERY_H

#include <stdbool.h>
#include <stdio.h>

#include "../problem.h"

struct operation_name {
	const char *family, *data_type;
	char layout[64];
};

static inline bool is_norm(const struct problem *p)
{
	return p->operation == RMSNORM || p->operation == LAYERNORM;
}

/* Whatever is compiled into a kernel, apart from its sizes, goes into the layout. */
static inline struct operation_name name_operation(const struct problem *p)
{
	static const char *const families[PORTABLE + 1] = { "rmsnorm", "layernorm", "softmax",
		"swiglu", [MATMUL] = "matmul" };
	struct operation_name name = { families[p->operation], "f32", "rows" };

	if (p->operation == MATMUL)
		return (struct operation_name){ name.family, "bf16", "nt" };
	if (is_norm(p))
		snprintf(name.layout, sizeof(name.layout), "rows%s%s%s epsilon=%a",
			p->flags & RESIDUAL ? " residual" : "", p->flags & WEIGHT ? " weight" : "",
			p->flags & BIAS ? " bias" : "", (double)p->epsilon);
	return name;
}

#endif
