/* A depth-first search of the control flow. Conditions are not evaluated: both ways are taken. */
#include "binary/cuda/flow.h"

#include <stdlib.h>

#include "common/text.h"

/*
 * Each position has a mark. At the entry of a function it caches how that function can end, once
 * KNOWN is set. The bits from SEEN up record visits, one bit for each call depth.
 */
enum { EXITS = 1, RETURNS = 2, TRAPS = 4, KNOWN = 8, SEEN = 16 };
#define MAX_DEPTH 12

struct positions {
	size_t *items;
	size_t count;
};

struct flow_search {
	struct sdc_flow *flow;
	unsigned depth, outcome;
	struct positions seen, pending;
};

static bool push(struct positions *positions, size_t position)
{
	size_t *items = sdc_grow(positions->items, positions->count, sizeof(*items));

	if (!items)
		return false;
	positions->items = items;
	items[positions->count++] = position;
	return true;
}

static void visit(struct flow_search *search, size_t position)
{
	struct sdc_flow *flow = search->flow;
	uint16_t bit = (uint16_t)(SEEN << search->depth);

	if (position >= flow->count) {
		search->outcome |= EXITS;
	} else if (!(flow->marks[position] & bit)) {
		flow->marks[position] |= bit;
		flow->failed |= !push(&search->seen, position) || !push(&search->pending, position);
	}
}

static unsigned outcome_of(struct sdc_flow *flow, size_t entry, unsigned depth);

static void step(struct flow_search *search, size_t position)
{
	struct sdc_instruction instruction = search->flow->decode(search->flow->context, position);
	unsigned callee = 0;

	if (instruction.kind == SDC_CALL)
		callee = outcome_of(search->flow, instruction.target, search->depth + 1);
	search->outcome |= (callee & (EXITS | TRAPS)) | (instruction.kind == SDC_EXIT ? EXITS : 0) |
		(instruction.kind == SDC_RETURN ? RETURNS : 0) |
		(instruction.kind == SDC_TRAP ? TRAPS : 0);
	if (instruction.kind == SDC_FALL_THROUGH || instruction.conditional || (callee & RETURNS))
		visit(search, position + 1);
	/* Pushed last so that it is followed first, because jumps usually reach an exit soonest. */
	if (instruction.kind == SDC_JUMP)
		visit(search, instruction.target);
}

/* How the function at @entry can end: a set of EXITS, RETURNS and TRAPS. */
static unsigned outcome_of(struct sdc_flow *flow, size_t entry, unsigned depth)
{
	struct flow_search search = { .flow = flow, .depth = depth };

	if (entry >= flow->count || depth == MAX_DEPTH)
		return RETURNS;
	if (flow->marks[entry] & KNOWN)
		return flow->marks[entry] & (EXITS | RETURNS | TRAPS);
	/* A recursive call is assumed to return. */
	flow->marks[entry] |= KNOWN | RETURNS;
	visit(&search, entry);
	while (search.pending.count > 0 && !(search.outcome & EXITS) && !flow->failed)
		step(&search, search.pending.items[--search.pending.count]);
	for (size_t i = 0; i < search.seen.count; i++)
		flow->marks[search.seen.items[i]] &= (uint16_t) ~(SEEN << depth);
	flow->marks[entry] = (uint16_t)((flow->marks[entry] & ~(unsigned)RETURNS) | search.outcome);
	free(search.pending.items);
	free(search.seen.items);
	return search.outcome;
}

bool sdc_flow_always_traps(struct sdc_flow *flow, size_t entry)
{
	if (!flow->marks)
		flow->marks = calloc(flow->count + 1, sizeof(*flow->marks));
	flow->failed |= !flow->marks;
	return !flow->failed && outcome_of(flow, entry, 0) == TRAPS;
}

void sdc_flow_free(struct sdc_flow *flow)
{
	free(flow->marks);
	flow->marks = NULL;
}
