/*
 * rowops-gen prints the CUDA source of one kernel: a few constants for its shape, followed by one
 * of the templates in this folder. It also prints the kernel's name and its rows for the registry.
 */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "query.h"

#define MAX_DIMENSION (((size_t)1 << 31) - 1)
#define MAX_ELEMENTS ((size_t)1 << 38)
#define MAX_THREADS 1024
#define FLOATS_PER_THREAD ((size_t)16)
#define TILE_ROWS 64

#define TARGETS \
	"sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_90a sm_100 sm_100a sm_100f sm_103 sm_103a " \
	"sm_110 sm_120 sm_120a sm_120f sm_121 sm_121a"

#define EMBED(name, file) \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(info_source, "kernel_info.h");
EMBED(rows_source, "rows.cu.in");
EMBED(matmul_source, "matmul.cu.in");
EMBED(main_source, "main.cu.in");

static const char usage[] =
	"Usage: rowops-gen OPERATION --rows R --columns C --target sm_90 [OPTION]...\n"
	"Prints CUDA source for one shape of rmsnorm, layernorm, softmax, swiglu or matmul.\n\n"
	"  --weight, --residual  for rmsnorm: scale the result; add a second input first\n"
	"  --epsilon X           for rmsnorm and layernorm (default: 1e-5)\n"
	"  --outputs N           for matmul, whose M and K are the rows and columns\n"
	"  --shared-bytes N      a row up to this size is read only once (default: 98304)\n"
	"  --main                add a program that prints the sum of the output\n"
	"  --print WHAT          source (the default), name, registry or test\n";

struct request {
	struct problem problem;
	const char *target, *print;
	size_t shared_bytes;
	bool has_epsilon, has_main;
	char name[100];
};

/* How the work is divided among threads. */
struct geometry {
	size_t blocks, threads, shared_bytes;
	size_t pack_floats, row_threads, tile_outputs;
	const char *kept_in;
};

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("rowops-gen: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(2);
}

static size_t parse_size(const char *option, const char *text, size_t least)
{
	/* A number that overflows becomes ULLONG_MAX. */
	unsigned long long number = strtoull(text, NULL, 10);

	if (!text[0] || text[strspn(text, "0123456789")] || number < least ||
		number > MAX_DIMENSION)
		refuse("--%s is '%s'; give a whole number from %zu to %zu", option, text, least,
			MAX_DIMENSION);
	return number;
}

static float parse_epsilon(const char *text)
{
	char *end;
	float value;

	errno = 0;
	value = strtof(text, &end);
	if (errno || end == text || *end || !isfinite(value) || signbit(value))
		refuse("--epsilon is '%s'; give a number from 0 up that a float32 can hold", text);
	return value;
}

static const char *parse_target(const char *text)
{
	char word[16];

	snprintf(word, sizeof(word), " %s ", text);
	if (strlen(text) > 8 || strchr(text, ' ') || !strstr(" " TARGETS " ", word))
		refuse("unknown target '%s'; use one of " TARGETS, text);
	return text;
}

static void parse_operation(struct problem *p, const char *text)
{
	for (p->operation = RMSNORM; p->operation <= MATMUL; p->operation++) {
		const char *family = name_operation(p).family;

		if (family && strcmp(family, text) == 0)
			return;
	}
	refuse("unknown operation '%s'; use rmsnorm, layernorm, softmax, swiglu or matmul", text);
}

static void set_option(struct request *request, const struct option *option, const char *value)
{
	struct problem *p = &request->problem;

	switch (option->val) {
	case 'r':
		p->rows = parse_size(option->name, value, 1);
		break;
	case 'c':
		p->columns = parse_size(option->name, value, 1);
		break;
	case 'n':
		p->n = parse_size(option->name, value, 1);
		break;
	case 's':
		request->shared_bytes = parse_size(option->name, value, 0);
		break;
	case 'e':
		p->epsilon = parse_epsilon(value);
		request->has_epsilon = true;
		break;
	case 't':
		request->target = parse_target(value);
		break;
	case 'W':
	case 'R':
		p->flags |= option->val == 'W' ? WEIGHT : RESIDUAL;
		break;
	case 'm':
		request->has_main = true;
		break;
	case 'p':
		request->print = value;
		break;
	default:
		fputs(usage, stdout);
		exit(0);
	}
}

static struct request parse_arguments(int argc, char **argv)
{
	static const struct option options[] = { { "rows", 1, NULL, 'r' },
		{ "columns", 1, NULL, 'c' }, { "outputs", 1, NULL, 'n' },
		{ "shared-bytes", 1, NULL, 's' }, { "epsilon", 1, NULL, 'e' },
		{ "target", 1, NULL, 't' }, { "weight", 0, NULL, 'W' },
		{ "residual", 0, NULL, 'R' }, { "main", 0, NULL, 'm' }, { "print", 1, NULL, 'p' },
		{ "help", 0, NULL, 'h' }, { NULL, 0, NULL, 0 } };
	struct request request = { { .epsilon = 1e-5F }, .print = "source", .shared_bytes = 98304 };
	int letter, index = 0;

	while ((letter = getopt_long(argc, argv, "", options, &index)) != -1) {
		if (letter == '?')
			refuse("see rowops-gen --help");
		set_option(&request, &options[index], optarg);
	}
	if (optind != argc - 1)
		refuse("name exactly one operation; see rowops-gen --help");
	parse_operation(&request.problem, argv[optind]);
	return request;
}

static unsigned long capability_of(const struct request *request)
{
	return strtoul(request->target + strlen("sm_"), NULL, 10);
}

static void check_request(const struct request *request)
{
	const struct problem *p = &request->problem;

	if (!p->rows || !p->columns || !request->target)
		refuse("an option is missing; give --rows, --columns and --target");
	if ((p->operation == MATMUL) != (p->n != 0))
		refuse("give --outputs for matmul, and for no other operation");
	if (p->flags && p->operation != RMSNORM)
		refuse("--weight and --residual are only for rmsnorm; layernorm always has a "
		       "weight and a bias");
	if (request->has_epsilon && !is_norm(p))
		refuse("--epsilon is only for rmsnorm and layernorm; leave it out");
	if (p->rows * p->columns > MAX_ELEMENTS || p->n * p->columns > MAX_ELEMENTS ||
		p->rows * p->n > MAX_ELEMENTS)
		refuse("the shape overflows: a matrix has over 2^38 elements; split it");
	if (p->operation == MATMUL && capability_of(request) < 80)
		refuse("matmul needs bf16 tensor cores; use sm_80 or later");
}

/* The name is the same for every target, which shows the audit that the cubins are alternatives. */
static void name_kernel(struct request *request)
{
	const struct problem *p = &request->problem;
	char detail[16] = "";
	uint32_t epsilon;

	memcpy(&epsilon, &p->epsilon, sizeof(epsilon));
	if (is_norm(p))
		snprintf(detail, sizeof(detail), "_e%08x", epsilon);
	else if (p->operation == MATMUL)
		snprintf(detail, sizeof(detail), "x%u", (unsigned)p->n);
	snprintf(request->name, sizeof(request->name), "%s%s%s_%zux%zu%s", name_operation(p).family,
		p->flags & RESIDUAL ? "_residual" : "",
		p->flags & WEIGHT && p->operation == RMSNORM ? "_weight" : "", p->rows, p->columns,
		detail);
}

static size_t divide_up(size_t count, size_t each)
{
	return (count + each - 1) / each;
}

/* A narrow row gets part of a warp, and a wide one a whole block. */
static struct geometry divide_rows(const struct problem *p, size_t shared_bytes)
{
	struct geometry g = { .pack_floats = p->columns % 4 ? 1 : 4, .row_threads = 1 };
	size_t wanted = divide_up(p->columns, FLOATS_PER_THREAD);
	size_t row_bytes = p->columns * sizeof(float);

	while (g.row_threads < wanted && g.row_threads < MAX_THREADS)
		g.row_threads += g.row_threads < 32 ? g.row_threads : 32;
	g.threads = g.row_threads > 32 ? g.row_threads : 256;
	g.blocks = divide_up(p->rows, g.threads / g.row_threads);
	if (row_bytes > shared_bytes) {
		g.kept_in = "GLOBAL_MEMORY";
	} else if (wanted > MAX_THREADS) {
		g.kept_in = "SHARED_MEMORY";
		g.shared_bytes = row_bytes;
	} else {
		g.kept_in = "REGISTERS";
	}
	return g;
}

static struct geometry divide_work(const struct request *request)
{
	const struct problem *p = &request->problem;
	size_t count = p->rows * p->columns, pack = count % 4 ? 1 : 4;
	/* With few rows, only narrow tiles make enough blocks to fill the GPU. */
	size_t tile = p->rows <= TILE_ROWS ? 8 : 32;

	if (p->operation == MATMUL)
		return (struct geometry){ divide_up(p->rows, TILE_ROWS) * divide_up(p->n, tile),
			128, .tile_outputs = tile };
	if (p->operation == SWIGLU)
		return (struct geometry){ divide_up(count / pack, MAX_THREADS), MAX_THREADS,
			.pack_floats = pack, .row_threads = MAX_THREADS,
			.kept_in = "GLOBAL_MEMORY" };
	return divide_rows(p, request->shared_bytes);
}

static const char *const enumerators[] = { "RMSNORM", "LAYERNORM", "SOFTMAX",
	"SWIGLU", [MATMUL] = "MATMUL" };

static void print_heading(const struct request *request)
{
	const struct problem *p = &request->problem;

	printf("/*\n * Generated by rowops-gen. Do not edit.\n * operation: %s%s%s%s\n",
		name_operation(p).family, p->flags & RESIDUAL ? ", residual" : "",
		p->flags & WEIGHT ? ", weight" : "", p->flags & BIAS ? ", bias" : "");
	printf(" * shape: %zu rows, %zu columns", p->rows, p->columns);
	if (p->operation == MATMUL)
		printf(", %zu outputs", p->n);
	if (is_norm(p))
		printf("\n * epsilon: %g", (double)p->epsilon);
	printf("\n * target: %s\n */\n#include <math.h>\n#include <stdint.h>\n\n"
	       "/* Not every kernel uses every constant. */\n#pragma nv_diag_suppress 177\n\n",
		request->target);
}

static void print_source(const struct request *request)
{
	const struct problem *p = &request->problem;
	struct geometry g = divide_work(request);

	print_heading(request);
	printf("#define KERNEL %s\n\n"
	       "enum operation { RMSNORM, LAYERNORM, SOFTMAX, SWIGLU, MATMUL };\n"
	       "constexpr operation OPERATION = %s;\n"
	       "constexpr size_t ROWS = %zu, COLUMNS = %zu, OUTPUTS = %zu;\n"
	       "constexpr unsigned BLOCKS = %zu, THREADS = %zu, SHARED_BYTES = %zu;\n",
		request->name, enumerators[p->operation], p->rows, p->columns, p->n, g.blocks,
		g.threads, g.shared_bytes);
	if (p->operation == MATMUL)
		printf("constexpr unsigned TILE_ROWS = %d, TILE_OUTPUTS = %zu;\n", TILE_ROWS,
			g.tile_outputs);
	else
		printf("constexpr unsigned PACK_FLOATS = %zu, ROW_THREADS = %zu;\n"
		       "constexpr bool HAS_RESIDUAL = %d, HAS_WEIGHT = %d, HAS_BIAS = %d;\n"
		       "constexpr float EPSILON = %aF;\n\n"
		       "/* Where a row stays between passes. */\n"
		       "enum place { REGISTERS, SHARED_MEMORY, GLOBAL_MEMORY };\n"
		       "constexpr place KEPT_IN = %s;\n",
			g.pack_floats, g.row_threads, !!(p->flags & RESIDUAL),
			!!(p->flags & WEIGHT), !!(p->flags & BIAS), (double)p->epsilon, g.kept_in);
	printf("\n%s\n__device__ struct rowops_kernel_info rowops_kernel_info = {\n"
	       "\tBLOCKS, THREADS, SHARED_BYTES, \"%s\"\n};\n\n%s",
		info_source, request->name, p->operation == MATMUL ? matmul_source : rows_source);
	if (request->has_main)
		printf("\n%s", main_source);
}

/* The rows are the M bucket, and the columns are K. */
static void print_registry_rows(const struct request *request)
{
	const struct problem *p = &request->problem;
	struct operation_name name = name_operation(p);

	printf("SIDECAR_OPERATION(\"%s\", \"rowops_kernel_launch\", \"%s\", \"%s\", %zu, %zu, %zu, "
	       "SIDECAR_ANY, SIDECAR_FACT_CORRECT),\n"
	       "SIDECAR_OPERATION_CUBIN(\"%s/%s.cubin\", \"%s\"),\n",
		name.family, name.data_type, name.layout, p->columns, p->n, p->rows,
		request->target, request->name, request->target);
}

/* An entry of the table in tests.c. */
static void print_test(const struct request *request)
{
	const struct problem *p = &request->problem;

	printf("{ \"%s\", { %s, %zu, %zu, %zu, %u, .epsilon = %aF } },\n", request->name,
		enumerators[p->operation], p->rows, p->columns, p->n, p->flags, (double)p->epsilon);
}

int main(int argc, char **argv)
{
	struct request request = parse_arguments(argc, argv);

	check_request(&request);
	if (request.problem.operation == LAYERNORM)
		request.problem.flags = WEIGHT | BIAS;
	name_kernel(&request);
	if (strcmp(request.print, "source") == 0)
		print_source(&request);
	else if (strcmp(request.print, "name") == 0)
		puts(request.name);
	else if (strcmp(request.print, "registry") == 0)
		print_registry_rows(&request);
	else if (strcmp(request.print, "test") == 0)
		print_test(&request);
	else
		refuse("--print is '%s'; use source, name, registry or test", request.print);
	if (fflush(stdout) != 0 || ferror(stdout))
		refuse("cannot write the output: %s", strerror(errno));
	return 0;
}
