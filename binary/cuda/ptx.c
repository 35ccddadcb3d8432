/* Reads PTX text: its version, its target, its kernels and their control flow. */
#include "binary/cuda/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/cuda/flow.h"
#include "common/text.h"

#define NO_INDEX SIZE_MAX

struct token {
	const char *text;
	size_t length;
};

/* A label, the start of a function, or a statement that affects control flow. */
struct ptx_node {
	enum { LABEL, FUNCTION, KERNEL, STATEMENT } type;
	struct sdc_instruction instruction;
	struct token name; /* its own name, or that of the label or function that it goes to */
	size_t block; /* the innermost pair of braces around it */
};

struct ptx_parser {
	const char *at;
	struct ptx_node *nodes;
	size_t count;
	size_t *parents; /* for each block, the block around it */
	size_t block_count, block;
	bool failed, can_trap;
};

static bool is_name_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
		c == '_' || c == '$' || c == '%' || c == '.';
}

/* Skips blanks and comments, and returns a name, string or punctuation mark. Empty at the end. */
static struct token next_token(const char **cursor)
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
	} else if (is_name_character(*at)) {
		while (is_name_character(*at))
			at++;
	} else if (*at) {
		at++;
	}
	*cursor = at;
	return (struct token){ start, (size_t)(at - start) };
}

static bool tokens_equal(struct token a, struct token b)
{
	return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static bool token_is(struct token token, const char *text)
{
	return token.text[0] == text[0] &&
		tokens_equal(token, (struct token){ text, strlen(text) });
}

bool sdc_ptx_begins(const char *text)
{
	return token_is(next_token(&text), ".version");
}

static void add_node(struct ptx_parser *parser, struct ptx_node node)
{
	struct ptx_node *nodes = sdc_grow(parser->nodes, parser->count, sizeof(*nodes));

	parser->failed |= !nodes;
	if (!nodes)
		return;
	node.block = parser->block;
	parser->nodes = nodes;
	nodes[parser->count++] = node;
	parser->can_trap |= node.instruction.kind == SDC_TRAP;
}

static void open_block(struct ptx_parser *parser)
{
	size_t *parents = sdc_grow(parser->parents, parser->block_count, sizeof(*parents));

	parser->failed |= !parents;
	if (!parents)
		return;
	parser->parents = parents;
	parents[parser->block_count] = parser->block;
	parser->block = parser->block_count++;
}

/* Reads the name after a call or .func, skipping any attributes and parenthesised results. */
static struct token read_name(struct ptx_parser *parser)
{
	struct token token = next_token(&parser->at);

	for (size_t depth = 0; token.length && (depth || strchr("(,.", token.text[0]));
		token = next_token(&parser->at)) {
		depth += token_is(token, "(");
		depth -= depth && token_is(token, ")");
	}
	return token;
}

static void skip_statement(struct ptx_parser *parser)
{
	for (;;) {
		struct token token;

		parser->at += strcspn(parser->at, ";/\"");
		token = next_token(&parser->at);
		if (!token.length || token_is(token, ";"))
			return;
	}
}

static void read_instruction(struct ptx_parser *parser, struct token token, bool conditional)
{
	struct ptx_node node = { .type = STATEMENT,
		.instruction = { SDC_FALL_THROUGH, conditional, 0 } };
	const char *dot = memchr(token.text, '.', token.length);
	struct token operation = { token.text, dot ? (size_t)(dot - token.text) : token.length };

	if (token_is(operation, "bra")) {
		node.instruction.kind = SDC_JUMP;
		node.name = next_token(&parser->at);
	} else if (token_is(operation, "call")) {
		node.name = read_name(parser);
		node.instruction.kind = token_is(node.name, "__assertfail") ? SDC_TRAP : SDC_CALL;
	} else if (token_is(operation, "ret")) {
		node.instruction.kind = SDC_RETURN;
	} else if (token_is(operation, "exit") || token_is(operation, "brx")) {
		node.instruction.kind = SDC_EXIT;
	} else if (token_is(operation, "trap") || token_is(operation, "brkpt")) {
		node.instruction.kind = SDC_TRAP;
	}
	if (node.instruction.kind != SDC_FALL_THROUGH)
		add_node(parser, node);
	skip_statement(parser);
}

/* Reads from after a function's opening brace. False if the text ends before it closes. */
static bool read_body(struct ptx_parser *parser)
{
	bool conditional = false;

	for (open_block(parser); parser->block != NO_INDEX && !parser->failed;) {
		struct token token = next_token(&parser->at);
		const char *after = parser->at + (*parser->at == ' ');

		if (!token.length)
			return false;
		if (token_is(token, "{")) {
			open_block(parser);
		} else if (token_is(token, "}")) {
			parser->block = parser->parents[parser->block];
		} else if (token_is(token, "@")) {
			conditional = true;
			if (token_is(next_token(&parser->at), "!"))
				next_token(&parser->at);
		} else if (token_is(token, ".loc") || token_is(token, ".file")) {
			/* These end with the line, and have no semicolon. */
			parser->at += strcspn(parser->at, "\n");
		} else if (after[0] == ':' && after[1] != ':') {
			add_node(parser, (struct ptx_node){ .type = LABEL, .name = token });
			parser->at = after + 1;
		} else if (!token_is(token, ";")) {
			read_instruction(parser, token, conditional);
			conditional = false;
		}
	}
	add_node(parser, (struct ptx_node){ .type = STATEMENT, .instruction.kind = SDC_RETURN });
	return true;
}

static bool read_function(struct ptx_parser *parser, bool kernel)
{
	struct token name = read_name(parser), token;

	do {
		token = next_token(&parser->at);
		/* A kernel's pragmas come before its body, each with a semicolon. */
		if (token_is(token, ".pragma"))
			skip_statement(parser);
	} while (token.length && !token_is(token, "{") && !token_is(token, ";"));
	if (!token_is(token, "{"))
		return token.length > 0;
	add_node(parser, (struct ptx_node){ .type = kernel ? KERNEL : FUNCTION, .name = name });
	return read_body(parser);
}

static bool begins_function(const struct ptx_node *node)
{
	return node->type == FUNCTION || node->type == KERNEL;
}

/* Inline assembly can repeat a label in many blocks. A jump means the one in its nearest block. */
static size_t find_label(const struct ptx_parser *parser, size_t from)
{
	const struct ptx_node *nodes = parser->nodes;
	size_t first = from;

	while (!begins_function(&nodes[first]))
		first--;
	for (size_t block = nodes[from].block; block != NO_INDEX; block = parser->parents[block]) {
		for (size_t i = first + 1; i < parser->count && !begins_function(&nodes[i]); i++) {
			if (nodes[i].type == LABEL && nodes[i].block == block &&
				tokens_equal(nodes[i].name, nodes[from].name))
				return i;
		}
	}
	return NO_INDEX;
}

static size_t find_function(const struct ptx_parser *parser, struct token name)
{
	for (size_t i = 0; i < parser->count; i++) {
		if (parser->nodes[i].type == FUNCTION && tokens_equal(parser->nodes[i].name, name))
			return i;
	}
	return NO_INDEX;
}

static struct sdc_instruction decode(const void *context, size_t position)
{
	const struct ptx_parser *parser = context;
	struct sdc_instruction instruction = parser->nodes[position].instruction;

	if (instruction.kind == SDC_JUMP)
		instruction.target = find_label(parser, position);
	if (instruction.kind == SDC_CALL)
		instruction.target = find_function(parser, parser->nodes[position].name);
	return instruction;
}

static bool read_header(struct ptx_parser *parser, struct sdc_image *image)
{
	struct sdc_targets targets;
	struct token version, target;
	unsigned long major, minor;
	char name[24], *end;

	if (!token_is(next_token(&parser->at), ".version"))
		return false;
	version = next_token(&parser->at);
	major = strtoul(version.text, &end, 10);
	minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 100;
	if (major > 90 || minor > 99 || !token_is(next_token(&parser->at), ".target"))
		return false;
	target = next_token(&parser->at);
	snprintf(
		name, sizeof(name), "%.*s", (int)MIN(target.length, sizeof(name) - 1), target.text);
	if (!sdc_targets_parse(name, &targets))
		return false;
	image->target = targets.items[0];
	image->target.ptx = true;
	/* The PTX version alone decides which drivers accept it, whichever toolkit wrote it. */
	image->toolkit = sdc_cuda_for_ptx((unsigned)major, (unsigned)minor);
	image->driver = MAX(image->driver, image->toolkit);
	return true;
}

static const char *read_text(
	struct ptx_parser *parser, const struct sdc_image_bytes *bytes, struct sdc_image *image)
{
	if (!read_header(parser, image))
		return "its PTX does not begin with a version and a target that sidecar knows";
	for (struct token token; !parser->failed && (token = next_token(&parser->at)).length;) {
		if ((token_is(token, ".entry") || token_is(token, ".func")) &&
			!read_function(parser, token_is(token, ".entry")))
			return "its PTX ends inside a function";
		image->line_info |= token_is(token, ".file");
	}
	for (; !parser->failed && parser->at < (const char *)bytes->data + bytes->size;
		parser->at++) {
		if (*parser->at)
			return "its PTX has a NUL inside it";
	}
	return NULL;
}

int sdc_ptx_read(const struct sdc_image_bytes *bytes, struct sdc_image *image)
{
	struct ptx_parser parser = { .at = (const char *)bytes->data, .block = NO_INDEX };
	struct sdc_flow flow = { .decode = decode, .context = &parser };
	int error = 0;

	image->problem = read_text(&parser, bytes, image);
	flow.count = parser.count;
	for (size_t i = 0; !error && !parser.failed && !image->problem && i < parser.count; i++) {
		const struct ptx_node *node = &parser.nodes[i];

		if (node->type == KERNEL)
			error = sdc_kernel_add(bytes, image, node->name.text, node->name.length,
				parser.can_trap && sdc_flow_always_traps(&flow, i));
	}
	sdc_flow_free(&flow);
	free(parser.parents);
	free(parser.nodes);
	return parser.failed || flow.failed ? ENOMEM : error;
}
