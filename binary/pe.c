/* The layouts here are those of Microsoft's "PE Format" specification. */
#include "binary/pe.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define DOS_HEADER_SIZE 64
#define DOS_NEXT_HEADER 60

/* The signature and the COFF header. */
#define FILE_HEADER_SIZE 24
#define FILE_MACHINE 4
#define FILE_SECTION_COUNT 6
#define FILE_TIMESTAMP 8
#define FILE_OPTIONAL_SIZE 20
#define FILE_FLAGS 22
#define FILE_IS_DLL 0x2000

#define OPTIONAL_MAGIC_32 0x10b
#define OPTIONAL_MAGIC_64 0x20b
#define OPTIONAL_LINKER 2
#define OPTIONAL_BASE_32 28
#define OPTIONAL_BASE_64 24
#define OPTIONAL_HEADERS_SIZE 60
#define OPTIONAL_CHECKSUM 64
#define OPTIONAL_DIRECTORIES_32 96
#define OPTIONAL_DIRECTORIES_64 112
#define DIRECTORY_SIZE 8

#define SECTION_HEADER_SIZE 40
#define SECTION_SIZE 8
#define SECTION_ADDRESS 12
#define SECTION_STORED 16
#define SECTION_OFFSET 20
#define SECTION_FLAGS 36
#define SECTION_DISCARDABLE 0x02000000
#define SECTION_EXECUTABLE 0x20000000

#define DEBUG_ENTRY_SIZE 28
#define DEBUG_TYPE 12
#define DEBUG_OFFSET 24
#define DEBUG_CODEVIEW 2
#define MAX_DEBUG_ENTRIES 64

/* Tables and their names are read a few bytes at a time, from a few places in turn. */
#define BLOCK_SIZE 4096
#define BLOCK_COUNT 4

struct sdc_pe_cache {
	uint64_t clock;
	struct cached_block {
		uint64_t start, last_use; /* @last_use is 0 if it is empty */
		unsigned char bytes[BLOCK_SIZE];
	} blocks[BLOCK_COUNT];
};

static int record_failure(struct sdc_pe *pe, int error)
{
	if (!pe->failure)
		pe->failure = error;
	return error;
}

static uint32_t get_32(const unsigned char *bytes)
{
	return (uint32_t)sdc_get_le(bytes, 4);
}

static bool contains(const struct sdc_pe *pe, uint64_t offset, uint64_t size)
{
	return offset <= pe->size && size <= pe->size - offset;
}

/* The block of the file that begins at @start, or NULL if reading it fails. */
static const unsigned char *get_block(struct sdc_pe *pe, uint64_t start)
{
	struct cached_block *blocks = pe->cache->blocks, *oldest = blocks;
	int error;

	for (size_t i = 0; i < BLOCK_COUNT; i++) {
		if (blocks[i].last_use && blocks[i].start == start) {
			blocks[i].last_use = ++pe->cache->clock;
			return blocks[i].bytes;
		}
		if (blocks[i].last_use < oldest->last_use)
			oldest = &blocks[i];
	}
	error = sdc_os_read_at(pe->fd, oldest->bytes, MIN(BLOCK_SIZE, pe->size - start), start);
	oldest->start = start;
	oldest->last_use = error ? 0 : ++pe->cache->clock;
	return record_failure(pe, error) ? NULL : oldest->bytes;
}

static int read_at(struct sdc_pe *pe, uint64_t offset, void *buffer, size_t size)
{
	if (!contains(pe, offset, size))
		return EBADMSG;
	for (size_t done = 0; done < size;) {
		size_t into = (offset + done) % BLOCK_SIZE;
		size_t count = MIN(size - done, BLOCK_SIZE - into);
		const unsigned char *block = get_block(pe, offset + done - into);

		if (!block)
			return pe->failure;
		memcpy((unsigned char *)buffer + done, block + into, count);
		done += count;
	}
	return 0;
}

static int read_optional_header(struct sdc_pe *pe, uint64_t offset, size_t size)
{
	unsigned char raw[OPTIONAL_DIRECTORIES_64 + SDC_PE_TABLE_COUNT * DIRECTORY_SIZE] = { 0 };
	int error = read_at(pe, offset, raw, MIN(size, sizeof(raw)));
	const uint64_t magic = sdc_get_le(raw, 2);
	size_t directories;

	if (error)
		return error;
	pe->is_64_bit = magic == OPTIONAL_MAGIC_64;
	directories = pe->is_64_bit ? OPTIONAL_DIRECTORIES_64 : OPTIONAL_DIRECTORIES_32;
	if ((!pe->is_64_bit && magic != OPTIONAL_MAGIC_32) || size < directories)
		return EBADMSG;
	pe->linker_major = raw[OPTIONAL_LINKER];
	pe->linker_minor = raw[OPTIONAL_LINKER + 1];
	pe->image_base = pe->is_64_bit ? sdc_get_le(raw + OPTIONAL_BASE_64, 8)
				       : get_32(raw + OPTIONAL_BASE_32);
	pe->headers_size = get_32(raw + OPTIONAL_HEADERS_SIZE);
	pe->checksum_offset = offset + OPTIONAL_CHECKSUM;
	pe->directories_offset = offset + directories;
	/* Their count comes just before them. */
	for (size_t i = 0; i < MIN(get_32(raw + directories - 4), SDC_PE_TABLE_COUNT); i++) {
		const unsigned char *entry = raw + directories + i * DIRECTORY_SIZE;

		pe->directories[i] = (struct sdc_pe_directory){ get_32(entry), get_32(entry + 4) };
	}
	return contains(pe, 0, pe->headers_size) ? 0 : EBADMSG;
}

static int read_section(struct sdc_pe *pe, uint64_t offset, struct sdc_pe_section *section)
{
	unsigned char raw[SECTION_HEADER_SIZE];
	int error = read_at(pe, offset, raw, sizeof(raw));
	uint32_t padded;

	if (error)
		return error;
	memcpy(section->name, raw, sizeof(section->name) - 1);
	section->address = get_32(raw + SECTION_ADDRESS);
	section->offset = get_32(raw + SECTION_OFFSET);
	padded = section->offset ? get_32(raw + SECTION_STORED) : 0;
	section->size = get_32(raw + SECTION_SIZE) ? get_32(raw + SECTION_SIZE) : padded;
	section->stored = MIN(padded, section->size);
	section->executable = get_32(raw + SECTION_FLAGS) & SECTION_EXECUTABLE;
	section->discardable = get_32(raw + SECTION_FLAGS) & SECTION_DISCARDABLE;
	if (padded == 0)
		section->offset = 0;
	return contains(pe, section->offset, padded) ? 0 : EBADMSG;
}

static int read_sections(struct sdc_pe *pe, uint64_t offset, size_t count)
{
	uint64_t end = 0, stored = 0;

	if (!contains(pe, offset, count * SECTION_HEADER_SIZE))
		return EBADMSG;
	pe->sections = calloc(count + 1, sizeof(*pe->sections));
	if (!pe->sections)
		return record_failure(pe, ENOMEM);
	for (size_t i = 0; i < count; i++) {
		struct sdc_pe_section *section = &pe->sections[i];
		int error = read_section(pe, offset + i * SECTION_HEADER_SIZE, section);

		if (error)
			return error;
		/* Windows requires this order, and no linker stores two sections in one place. */
		stored += section->stored;
		if (section->address < end || stored > pe->size)
			return EBADMSG;
		end = (uint64_t)section->address + section->size;
	}
	pe->section_count = count;
	return 0;
}

/* Reads the file header, and gives its @offset. */
static int find_file_header(
	struct sdc_pe *pe, unsigned char header[FILE_HEADER_SIZE], uint64_t *offset)
{
	unsigned char dos[DOS_HEADER_SIZE] = { 0 };
	int error = read_at(pe, 0, dos, MIN(sizeof(dos), pe->size));

	if (error)
		return error;
	if (!sdc_pe_has_magic(dos, sizeof(dos)))
		return ENOEXEC;
	*offset = get_32(dos + DOS_NEXT_HEADER);
	/* Linkers put the header in the first block. Text that starts with MZ points far away. */
	if (pe->size < sizeof(dos) || !contains(pe, *offset, FILE_HEADER_SIZE))
		return *offset < BLOCK_SIZE && memchr(dos, '\0', MIN(sizeof(dos), pe->size))
			? EBADMSG
			: ENOEXEC;
	error = read_at(pe, *offset, header, FILE_HEADER_SIZE);
	return error ? error : memcmp(header, "PE\0\0", 4) == 0 ? 0 : ENOEXEC;
}

int sdc_pe_open(struct sdc_pe *pe, int fd, uint64_t size)
{
	unsigned char header[FILE_HEADER_SIZE];
	size_t optional_size;
	uint64_t offset = 0;
	int error;

	*pe = (struct sdc_pe){ .fd = fd, .size = size, .cache = calloc(1, sizeof(*pe->cache)) };
	error = pe->cache ? find_file_header(pe, header, &offset) : record_failure(pe, ENOMEM);
	if (error)
		return error;
	pe->machine = (unsigned)sdc_get_le(header + FILE_MACHINE, 2);
	pe->is_dll = sdc_get_le(header + FILE_FLAGS, 2) & FILE_IS_DLL;
	pe->timestamp = get_32(header + FILE_TIMESTAMP);
	pe->timestamp_offset = offset + FILE_TIMESTAMP;
	optional_size = sdc_get_le(header + FILE_OPTIONAL_SIZE, 2);
	error = read_optional_header(pe, offset + FILE_HEADER_SIZE, optional_size);
	if (error)
		return error;
	return read_sections(pe, offset + FILE_HEADER_SIZE + optional_size,
		sdc_get_le(header + FILE_SECTION_COUNT, 2));
}

int sdc_pe_close(struct sdc_pe *pe)
{
	free(pe->sections);
	free(pe->cache);
	return pe->failure;
}

const struct sdc_pe_section *sdc_pe_section(const struct sdc_pe *pe, const char *name)
{
	for (size_t i = 0; i < pe->section_count; i++) {
		if (strcmp(pe->sections[i].name, name) == 0)
			return &pe->sections[i];
	}
	return NULL;
}

/* The rest of the section, or of the headers, from @address on. Its size is 0 if there is none. */
static struct sdc_pe_section locate(const struct sdc_pe *pe, uint64_t address)
{
	struct sdc_pe_section found = { .size = pe->headers_size, .stored = pe->headers_size };
	size_t low = 0, high = pe->section_count;
	uint32_t into;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pe->sections[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0)
		found = pe->sections[low - 1];
	into = (uint32_t)MIN(address - found.address, found.size);
	found.size -= into;
	into = MIN(into, found.stored);
	found.stored -= into;
	found.offset += into;
	return found;
}

int sdc_pe_read(struct sdc_pe *pe, uint64_t address, void *buffer, size_t size)
{
	const struct sdc_pe_section rest = locate(pe, address);

	memset(buffer, 0, size);
	return size > rest.size ? EBADMSG
				: read_at(pe, rest.offset, buffer, MIN(size, rest.stored));
}

int sdc_pe_read_number(struct sdc_pe *pe, uint64_t address, size_t width, uint64_t *number)
{
	unsigned char bytes[sizeof(*number)];
	int error = sdc_pe_read(pe, address, bytes, width);

	*number = error ? 0 : sdc_get_le(bytes, width);
	return error;
}

int sdc_pe_read_string(struct sdc_pe *pe, uint64_t address, char **string)
{
	const uint32_t room = locate(pe, address).size;
	size_t length = 0;
	const char *end = NULL;
	int error;

	*string = NULL;
	while (!end) {
		char piece[128];
		size_t count = MIN(sizeof(piece), room - length);

		error = count ? sdc_pe_read(pe, address + length, piece, count) : EBADMSG;
		if (error)
			return error;
		end = memchr(piece, '\0', count);
		length += end ? (size_t)(end - piece) : count;
	}
	*string = calloc(length + 1, 1);
	error = *string ? sdc_pe_read(pe, address, *string, length) : record_failure(pe, ENOMEM);
	if (error) {
		free(*string);
		*string = NULL;
	}
	return error;
}

bool sdc_pe_is_signed(const struct sdc_pe *pe)
{
	const struct sdc_pe_directory *table = &pe->directories[SDC_PE_SIGNATURE];

	return table->address && table->size && contains(pe, table->address, table->size);
}

int sdc_pe_build_id(struct sdc_pe *pe, uint64_t *id)
{
	const struct sdc_pe_directory *table = &pe->directories[SDC_PE_DEBUG];
	const size_t count = table->address ? table->size / DEBUG_ENTRY_SIZE : 0;

	*id = 0;
	for (size_t i = 0; i < MIN(count, MAX_DEBUG_ENTRIES); i++) {
		unsigned char entry[DEBUG_ENTRY_SIZE], record[4 + sizeof(*id)];

		if (sdc_pe_read(pe, table->address + i * sizeof(entry), entry, sizeof(entry)) != 0)
			break;
		if (get_32(entry + DEBUG_TYPE) == DEBUG_CODEVIEW &&
			read_at(pe, get_32(entry + DEBUG_OFFSET), record, sizeof(record)) == 0 &&
			memcmp(record, "RSDS", 4) == 0) {
			*id = sdc_get_le(record + 4, sizeof(*id));
			break;
		}
	}
	return pe->failure;
}

bool sdc_pe_has_magic(const void *bytes, size_t size)
{
	return size >= 2 && memcmp(bytes, "MZ", 2) == 0;
}
