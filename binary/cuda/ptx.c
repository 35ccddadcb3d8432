/* Reads PTX text: its version, its target, its kernels and their control flow. */
#include "binary/cuda/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/cuda/flow.h"
#include "common/text.h"

#define NOWHERE SIZE_MAX

struct word {
	const char *text;
	size_t length;
};

/* Only what bears on control flow is kept. */
struct node {
	enum { LABEL, FUNCTION, KERNEL, STATEMENT } type;
	struct sdc_move move;
	struct word name; /* its own, or that of where it goes */
	size_t block; /* the innermost pair of braces around it */
};

struct parser {
	const char *at;
	struct node *nodes;
	size_t count;
	size_t *parents; /* of each block */
	size_t block_count, block;
	bool failed, can_trap;
};

static bool is_word_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
		c == '_' || c == '$' || c == '%' || c == '.';
}

/* The next name, string or single mark; of length 0 at the end. */
static struct word next(const char **cursor)
{
	const char *at = *cursor, *start;

	for (;;) {
		while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
			at++;
		if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
			break;
		start = at[1] == '/' ? strchr(at, '\n') : strstr(at + 2, "*/");
		at = !start ? at + strlen(at) : start + (*start == '*' ? 2 : 1);
	}
	start = at;
	if (*at == '"') {
		at += 1 + strcspn(at + 1, "\"\n");
		at += *at == '"';
	} else if (is_word_character(*at)) {
		while (is_word_character(*at))
			at++;
	} else if (*at) {
		at++;
	}
	*cursor = at;
	return (struct word){ start, (size_t)(at - start) };
}

static bool same(struct word a, struct word b)
{
	return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static bool is(struct word word, const char *text)
{
	return word.text[0] == text[0] && same(word, (struct word){ text, strlen(text) });
}

bool sdc_ptx_begins(const char *text)
{
	return is(next(&text), ".version");
}

static void add(struct parser *parser, struct node node)
{
	struct node *nodes = sdc_grow(parser->nodes, parser->count, sizeof(*nodes));

	parser->failed |= !nodes;
	if (!nodes)
		return;
	node.block = parser->block;
	parser->nodes = nodes;
	nodes[parser->count++] = node;
	parser->can_trap |= node.move.kind == SDC_TRAP;
}

static void open_block(struct parser *parser)
{
	size_t *parents = sdc_grow(parser->parents, parser->block_count, sizeof(*parents));

	parser->failed |= !parents;
	if (!parents)
		return;
	parser->parents = parents;
	parents[parser->block_count] = parser->block;
	parser->block = parser->block_count++;
}

/* The name after a call or .func, past the results in parentheses and any attributes. */
static struct word read_name(struct parser *parser)
{
	struct word word = next(&parser->at);

	for (size_t depth = 0; word.length && (depth || strchr("(,.", word.text[0]));
		word = next(&parser->at)) {
		depth += is(word, "(");
		depth -= depth && is(word, ")");
	}
	return word;
}

static void skip_statement(struct parser *parser)
{
	for (;;) {
		struct word word;

		parser->at += strcspn(parser->at, ";/\"");
		word = next(&parser->at);
		if (!word.length || is(word, ";"))
			return;
	}
}

static void read_instruction(struct parser *parser, struct word word, bool conditional)
{
	struct node node = { .type = STATEMENT, .move = { SDC_GO_ON, conditional, 0 } };
	const char *dot = memchr(word.text, '.', word.length);
	struct word operation = { word.text, dot ? (size_t)(dot - word.text) : word.length };

	if (is(operation, "bra")) {
		node.move.kind = SDC_JUMP;
		node.name = next(&parser->at);
	} else if (is(operation, "call")) {
		node.name = read_name(parser);
		node.move.kind = is(node.name, "__assertfail") ? SDC_TRAP : SDC_CALL;
	} else if (is(operation, "ret")) {
		node.move.kind = SDC_RETURN;
	} else if (is(operation, "exit") || is(operation, "brx")) {
		node.move.kind = SDC_EXIT;
	} else if (is(operation, "trap") || is(operation, "brkpt")) {
		node.move.kind = SDC_TRAP;
	}
	if (node.move.kind != SDC_GO_ON)
		add(parser, node);
	skip_statement(parser);
}

/* Reads from after a function's opening brace. False if the text ends before it closes. */
static bool read_body(struct parser *parser)
{
	bool conditional = false;

	for (open_block(parser); parser->block != NOWHERE && !parser->failed;) {
		struct word word = next(&parser->at);
		const char *after = parser->at + (*parser->at == ' ');

		if (!word.length)
			return false;
		if (is(word, "{")) {
			open_block(parser);
		} else if (is(word, "}")) {
			parser->block = parser->parents[parser->block];
		} else if (is(word, "@")) {
			conditional = true;
			if (is(next(&parser->at), "!"))
				next(&parser->at);
		} else if (is(word, ".loc") || is(word, ".file")) {
			/* These end with the line, and have no semicolon. */
			parser->at += strcspn(parser->at, "\n");
		} else if (after[0] == ':' && after[1] != ':') {
			add(parser, (struct node){ .type = LABEL, .name = word });
			parser->at = after + 1;
		} else if (!is(word, ";")) {
			read_instruction(parser, word, conditional);
			conditional = false;
		}
	}
	add(parser, (struct node){ .type = STATEMENT, .move.kind = SDC_RETURN });
	return true;
}

static bool read_function(struct parser *parser, bool kernel)
{
	struct word name = read_name(parser), word;

	do {
		word = next(&parser->at);
		/* A kernel's pragmas come before its body, each with a semicolon. */
		if (is(word, ".pragma"))
			skip_statement(parser);
	} while (word.length && !is(word, "{") && !is(word, ";"));
	if (!is(word, "{"))
		return word.length > 0;
	add(parser, (struct node){ .type = kernel ? KERNEL : FUNCTION, .name = name });
	return read_body(parser);
}

static bool begins_function(const struct node *node)
{
	return node->type == FUNCTION || node->type == KERNEL;
}

/* Inline assembly repeats a label in many blocks; the innermost around the jump is meant. */
static size_t find_label(const struct parser *parser, size_t from)
{
	const struct node *nodes = parser->nodes;
	size_t first = from;

	while (!begins_function(&nodes[first]))
		first--;
	for (size_t block = nodes[from].block; block != NOWHERE; block = parser->parents[block]) {
		for (size_t i = first + 1; i < parser->count && !begins_function(&nodes[i]); i++) {
			if (nodes[i].type == LABEL && nodes[i].block == block &&
				same(nodes[i].name, nodes[from].name))
				return i;
		}
	}
	return NOWHERE;
}

static size_t find_function(const struct parser *parser, struct word name)
{
	for (size_t i = 0; i < parser->count; i++) {
		if (parser->nodes[i].type == FUNCTION && same(parser->nodes[i].name, name))
			return i;
	}
	return NOWHERE;
}

static struct sdc_move decode(const void *context, size_t place)
{
	const struct parser *parser = context;
	struct sdc_move move = parser->nodes[place].move;

	if (move.kind == SDC_JUMP)
		move.target = find_label(parser, place);
	if (move.kind == SDC_CALL)
		move.target = find_function(parser, parser->nodes[place].name);
	return move;
}

static bool read_heading(struct parser *parser, struct sdc_image *image)
{
	struct sdc_targets targets;
	struct word version, target;
	unsigned long major, minor;
	char name[24], *end;

	if (!is(next(&parser->at), ".version"))
		return false;
	version = next(&parser->at);
	major = strtoul(version.text, &end, 10);
	minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 100;
	if (major > 90 || minor > 99 || !is(next(&parser->at), ".target"))
		return false;
	target = next(&parser->at);
	snprintf(
		name, sizeof(name), "%.*s", (int)MIN(target.length, sizeof(name) - 1), target.text);
	if (!sdc_targets_parse(name, &targets))
		return false;
	image->target = targets.items[0];
	image->target.ptx = true;
	/* Its version alone decides which drivers take it, whatever compiled it. */
	image->toolkit = sdc_cuda_for_ptx((unsigned)major, (unsigned)minor);
	image->driver = MAX(image->driver, image->toolkit);
	return true;
}

static const char *read_text(
	struct parser *parser, const struct sdc_bytes *bytes, struct sdc_image *image)
{
	if (!read_heading(parser, image))
		return "its PTX does not begin with a version and a target that sidecar knows";
	for (struct word word; !parser->failed && (word = next(&parser->at)).length;) {
		if ((is(word, ".entry") || is(word, ".func")) &&
			!read_function(parser, is(word, ".entry")))
			return "its PTX ends inside a function";
		image->line_info |= is(word, ".file");
	}
	for (; !parser->failed && parser->at < (const char *)bytes->data + bytes->size;
		parser->at++) {
		if (*parser->at)
			return "its PTX has a NUL inside it";
	}
	return NULL;
}

int sdc_ptx_read(const struct sdc_bytes *bytes, struct sdc_image *image)
{
	struct parser parser = { .at = (const char *)bytes->data, .block = NOWHERE };
	struct sdc_flow flow = { .decode = decode, .context = &parser };
	int error = 0;

	image->problem = read_text(&parser, bytes, image);
	flow.count = parser.count;
	for (size_t i = 0; !error && !parser.failed && !image->problem && i < parser.count; i++) {
		const struct node *node = &parser.nodes[i];

		if (node->type == KERNEL)
			error = sdc_kernel_add(bytes, image, node->name.text, node->name.length,
				parser.can_trap && sdc_flow_always_traps(&flow, i));
	}
	sdc_flow_free(&flow);
	free(parser.parents);
	free(parser.nodes);
	return parser.failed || flow.failed ? ENOMEM : error;
}
