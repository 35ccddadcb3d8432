/* A walk over every path. Conditions are not evaluated: a branch may go either way. */
#include "binary/cuda/flow.h"

#include <stdlib.h>

#include "common/text.h"

/* A mark holds what the function that begins there can do, and a "seen" bit for each call depth. */
enum { EXITS = 1, RETURNS = 2, TRAPS = 4, KNOWN = 8, SEEN = 16 };
#define MAX_DEPTH 12

struct places {
	size_t *items;
	size_t count;
};

struct walk {
	struct sdc_flow *flow;
	unsigned depth, outcome;
	struct places seen, waiting;
};

static bool push(struct places *places, size_t place)
{
	size_t *items = sdc_grow(places->items, places->count, sizeof(*items));

	if (!items)
		return false;
	places->items = items;
	items[places->count++] = place;
	return true;
}

static void visit(struct walk *walk, size_t place)
{
	struct sdc_flow *flow = walk->flow;
	uint16_t bit = (uint16_t)(SEEN << walk->depth);

	if (place >= flow->count) {
		walk->outcome |= EXITS;
	} else if (!(flow->marks[place] & bit)) {
		flow->marks[place] |= bit;
		flow->failed |= !push(&walk->seen, place) || !push(&walk->waiting, place);
	}
}

static unsigned outcome_of(struct sdc_flow *flow, size_t entry, unsigned depth);

static void step(struct walk *walk, size_t place)
{
	struct sdc_move move = walk->flow->decode(walk->flow->context, place);
	unsigned callee = 0;

	if (move.kind == SDC_CALL)
		callee = outcome_of(walk->flow, move.target, walk->depth + 1);
	walk->outcome |= (callee & (EXITS | TRAPS)) | (move.kind == SDC_EXIT ? EXITS : 0) |
		(move.kind == SDC_RETURN ? RETURNS : 0) | (move.kind == SDC_TRAP ? TRAPS : 0);
	if (move.kind == SDC_GO_ON || move.conditional || (callee & RETURNS))
		visit(walk, place + 1);
	/* Last, so that it is taken first: jumps lead to an exit soonest. */
	if (move.kind == SDC_JUMP)
		visit(walk, move.target);
}

static unsigned outcome_of(struct sdc_flow *flow, size_t entry, unsigned depth)
{
	struct walk walk = { .flow = flow, .depth = depth };

	if (entry >= flow->count || depth == MAX_DEPTH)
		return RETURNS;
	if (flow->marks[entry] & KNOWN)
		return flow->marks[entry] & (EXITS | RETURNS | TRAPS);
	/* A recursive call is taken to return. */
	flow->marks[entry] |= KNOWN | RETURNS;
	visit(&walk, entry);
	while (walk.waiting.count > 0 && !(walk.outcome & EXITS) && !flow->failed)
		step(&walk, walk.waiting.items[--walk.waiting.count]);
	for (size_t i = 0; i < walk.seen.count; i++)
		flow->marks[walk.seen.items[i]] &= (uint16_t) ~(SEEN << depth);
	flow->marks[entry] = (uint16_t)((flow->marks[entry] & ~(unsigned)RETURNS) | walk.outcome);
	free(walk.waiting.items);
	free(walk.seen.items);
	return walk.outcome;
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
