/*
 * Decodes only the instructions that affect control flow, with the encodings that nvdisasm shows.
 * "Narrow" instructions have 8 bytes (Maxwell and Pascal), and "wide" ones 16 (Volta and later).
 */
#include "binary/cuda/sass.h"

#include <stdlib.h>
#include <string.h>

/* BPT.TRAP 0x1: the whole word up to Pascal, and the low half of it from Volta on. */
#define NARROW_TRAP 0xe3a00000001000c0
#define WIDE_TRAP 0x000000040000795c

#define ALWAYS 7 /* the predicate PT, not negated */
#define ZERO_REGISTER 255
#define LOOK_BACK 128

struct sass_cursor {
	const struct sdc_sass *sass;
	const unsigned char *section;
	size_t start, count; /* the section's first position, and its instructions */
	size_t index; /* in the section */
	bool wide;
};

size_t sdc_sass_width(unsigned capability)
{
	return capability < 50 || capability >= 130 ? 0 : capability < 70 ? 8 : 16;
}

/* Every machine that sidecar runs on is little-endian, as the instructions are. */
static uint64_t load_word(const unsigned char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

bool sdc_sass_has_trap(unsigned capability, const unsigned char *code, size_t size)
{
	size_t width = sdc_sass_width(capability);
	uint64_t trap = width == 8 ? NARROW_TRAP : WIDE_TRAP;

	for (size_t at = 0; at + width <= size; at += width) {
		if (load_word(code + at) == trap)
			return true;
	}
	return false;
}

static uint64_t bits(uint64_t word, unsigned first, unsigned count)
{
	return word >> first & (((uint64_t)1 << count) - 1);
}

/* The result is in two's complement, so adding it to a position can also go backwards. */
static uint64_t sign_extend(uint64_t value, unsigned count)
{
	uint64_t sign = (uint64_t)1 << (count - 1);

	return (value ^ sign) - sign;
}

static uint64_t word_at(const struct sass_cursor *cursor, size_t index)
{
	return load_word(cursor->section + index * (cursor->wide ? 16 : 8));
}

static struct sdc_instruction branch(const struct sass_cursor *cursor,
	enum sdc_instruction_kind kind, bool conditional, uint64_t distance)
{
	uint64_t index = cursor->index + 1 + distance;

	if (index >= cursor->count)
		return (struct sdc_instruction){ .kind = SDC_EXIT };
	return (struct sdc_instruction){ kind, conditional, cursor->start + index };
}

/* A call through a register is made by "MOV Ri, slot; LDC Rj, c[4][Ri]; CALL Rj". */
static bool calls_assert(const struct sass_cursor *cursor, uint64_t reg)
{
	bool wide = cursor->wide, loaded = false;

	for (size_t back = 1; back <= MIN(cursor->index, LOOK_BACK); back++) {
		uint64_t word = word_at(cursor, cursor->index - back);

		if (bits(word, wide ? 16 : 0, 8) != reg ||
			(!wide && (cursor->index - back) % 4 == 0))
			continue;
		if (!loaded &&
			(wide ? bits(word, 0, 16) == 0x7b82 && bits(word, 54, 5) == 4
			      : bits(word, 51, 13) == 0xef90 >> 3 && bits(word, 36, 5) == 4)) {
			reg = bits(word, wide ? 24 : 8, 8);
			if (reg == ZERO_REGISTER)
				return bits(word, wide ? 38 : 20, 16) == cursor->sass->assert_slot;
			loaded = true;
		} else if (loaded &&
			(wide ? bits(word, 0, 16) == 0x7802 : bits(word, 52, 12) == 0x010)) {
			return bits(word, wide ? 32 : 20, 32) == cursor->sass->assert_slot;
		}
	}
	return false;
}

int sdc_sass_compare_relocations(const void *a, const void *b)
{
	size_t first = ((const struct sdc_sass_relocation *)a)->position;
	size_t second = ((const struct sdc_sass_relocation *)b)->position;

	return (first > second) - (first < second);
}

/* A call to an unknown function, such as vprintf, is assumed to return. */
static struct sdc_instruction call_relocated(const struct sass_cursor *cursor, bool conditional)
{
	const struct sdc_sass *sass = cursor->sass;
	struct sdc_sass_relocation key = { .position = cursor->start + cursor->index };
	const struct sdc_sass_relocation *relocation = sass->relocation_count == 0
		? NULL
		: bsearch(&key, sass->relocations, sass->relocation_count, sizeof(key),
			  sdc_sass_compare_relocations);

	if (!relocation)
		return (struct sdc_instruction){ .kind = SDC_FALL_THROUGH };
	return (struct sdc_instruction){ relocation->instruction.kind, conditional,
		relocation->instruction.target };
}

static struct sdc_instruction call_register(
	const struct sass_cursor *cursor, bool conditional, uint64_t reg)
{
	return (struct sdc_instruction){ calls_assert(cursor, reg) ? SDC_TRAP : SDC_FALL_THROUGH,
		conditional, 0 };
}

static struct sdc_instruction decode_wide(const struct sass_cursor *cursor)
{
	uint64_t low = word_at(cursor, cursor->index),
		 high = load_word(cursor->section + 16 * cursor->index + 8);
	/* In units of four bytes. Hopper moved the low eight bits elsewhere. */
	uint64_t distance = sign_extend(bits(low, 34, 30) | bits(high, 0, 18) << 30, 48);
	bool conditional = bits(low, 12, 4) != ALWAYS || bits(high, 23, 4) != ALWAYS;

	if (cursor->sass->capability >= 90)
		distance = distance << 8 | bits(low, 16, 8);
	distance = sign_extend(distance >> 2, 62);
	if (low == WIDE_TRAP)
		return (struct sdc_instruction){ .kind = SDC_TRAP };
	if (bits(low, 0, 12) == 0x343) /* CALL.ABS register */
		return call_register(cursor, conditional, bits(low, 24, 8));
	switch (bits(low, 0, 9)) {
	case 0x143: /* CALL.ABS */
		return call_relocated(cursor, conditional);
	case 0x144: /* CALL.REL */
		return bits(low, 9, 3) == 4 ? branch(cursor, SDC_CALL, conditional, distance)
					    : (struct sdc_instruction){ .kind = SDC_FALL_THROUGH };
	case 0x147: /* BRA; its .U, .DIV and .CONV forms have a condition of their own */
		return branch(cursor, SDC_JUMP,
			conditional || bits(low, 9, 3) != 4 || bits(low, 32, 2), distance);
	case 0x150: /* RET */
		return (struct sdc_instruction){ SDC_RETURN, conditional, 0 };
	case 0x149: /* BRX */
	case 0x14a: /* JMP */
	case 0x14c: /* JMX */
	case 0x14d: /* EXIT */
	case 0x158: /* BRXU */
	case 0x159: /* JMXU */
		return (struct sdc_instruction){ .kind = SDC_EXIT };
	default:
		return (struct sdc_instruction){ .kind = SDC_FALL_THROUGH };
	}
}

/* Whether the previous instruction is a PRET, which sets the return address. */
static bool follows_pret(const struct sass_cursor *cursor)
{
	size_t back = cursor->index % 4 == 1 ? 2 : 1;

	return cursor->index > back && bits(word_at(cursor, cursor->index - back), 52, 12) == 0xe27;
}

static struct sdc_instruction decode_narrow(const struct sass_cursor *cursor)
{
	uint64_t word = word_at(cursor, cursor->index),
		 distance = sign_extend(bits(word, 23, 21), 21);
	bool conditional = bits(word, 16, 4) != ALWAYS || bits(word, 0, 5) != 0xf;

	/* Every fourth word is not an instruction, but scheduling data for the next three. */
	if (cursor->index % 4 == 0)
		return (struct sdc_instruction){ .kind = SDC_FALL_THROUGH };
	if (word == NARROW_TRAP)
		return (struct sdc_instruction){ .kind = SDC_TRAP };
	if (bits(word, 48, 16) == 0xf0f8) /* SYNC */
		return (struct sdc_instruction){ SDC_REJOIN, conditional, 0 };
	switch (bits(word, 52, 12)) {
	case 0xe20: /* JMX */
		return follows_pret(cursor) ? call_register(cursor, conditional, bits(word, 8, 8))
					    : (struct sdc_instruction){ .kind = SDC_EXIT };
	case 0xe22: /* JCAL */
		return call_relocated(cursor, false);
	case 0xe24: /* BRA */
		return branch(cursor, SDC_JUMP, conditional, distance);
	case 0xe26: /* CAL */
		return branch(cursor, SDC_CALL, false, distance);
	case 0xe29: /* SSY */
	case 0xe2a: /* PBK */
	case 0xe2b: /* PCNT */
		return branch(cursor, SDC_JUMP, true, distance);
	case 0xe32: /* RET */
		return (struct sdc_instruction){ SDC_RETURN, conditional, 0 };
	case 0xe34: /* BRK */
	case 0xe35: /* CONT */
		return (struct sdc_instruction){ SDC_REJOIN, conditional, 0 };
	case 0xe21: /* JMP */
	case 0xe25: /* BRX */
	case 0xe30: /* EXIT */
		return (struct sdc_instruction){ .kind = SDC_EXIT };
	default:
		return (struct sdc_instruction){ .kind = SDC_FALL_THROUGH };
	}
}

struct sdc_instruction sdc_sass_decode(const void *context, size_t position)
{
	const struct sdc_sass *sass = context;
	size_t section = sdc_find_start(sass->starts, sass->section_count, position);
	size_t start = sass->starts[section];
	struct sass_cursor cursor = { sass, sass->sections[section], start,
		sass->starts[section + 1] - start - 1, position - start,
		sdc_sass_width(sass->capability) == 16 };

	if (cursor.index >= cursor.count)
		return (struct sdc_instruction){ .kind = SDC_EXIT };
	return cursor.wide ? decode_wide(&cursor) : decode_narrow(&cursor);
}
