/*
 * The macros in which a registry is written.
 *
 *	SIDECAR_REGISTRY(rowops_cuda) = {
 *		SIDECAR_PACKAGE("rowops", "1.0.0", "linux-x86_64", "cuda13"),
 *		SIDECAR_CUDA("sm_80 sm_90 compute_90"),
 *		SIDECAR_LIBRARY("librowops.so"),
 *		SIDECAR_SYMBOL("rowops_rmsnorm"),
 *		SIDECAR_SMOKE("rowops_smoke", "rowops_smoke_reference", 1e-4),
 *	#include "registry.pins"
 *		SIDECAR_END
 *	};
 *
 * They make an array of pointer-free records in the section .sidecar, so the tools can read a
 * registry out of any binary without running it. Strings must be literals, and one too long for
 * its field does not compile.
 */
#ifndef SIDECAR_REGISTRY_H
#define SIDECAR_REGISTRY_H

#include <stdint.h>

/* The bytes "SCR" and the version of the record format, read as a little-endian number. */
#define SIDECAR_RECORD_FORMAT 0x01524353u

/* Field sizes, with the terminating NUL. */
#define SIDECAR_NAME_SIZE 256
#define SIDECAR_TEXT_SIZE 80

/* These numbers are stored in binaries and never change. */
enum sidecar_row {
	SIDECAR_ROW_END = 1,
	SIDECAR_ROW_PACKAGE = 2,
	SIDECAR_ROW_CUDA = 3,
	SIDECAR_ROW_LIBRARY = 4,
	SIDECAR_ROW_NEEDS = 5,
	SIDECAR_ROW_ABI = 6,
	SIDECAR_ROW_SYMBOL = 7,
	SIDECAR_ROW_SMOKE = 8,
	SIDECAR_ROW_COMPRESSION = 9,
	SIDECAR_ROW_FILE = 10,
	SIDECAR_ROW_PIN = 11,
	SIDECAR_ROW_PIN_LIBRARY = 12,
	SIDECAR_ROW_WAIVE = 13,
	SIDECAR_ROW_KERNEL_NEEDS = 14,
	SIDECAR_ROW_MAX_GLIBC = 15,
	SIDECAR_ROW_MAX_CUDA = 16,
	SIDECAR_ROW_ALIAS = 17,
	SIDECAR_ROW_OPERATION = 18,
	SIDECAR_ROW_OPERATION_FILE = 19,
	SIDECAR_ROW_REQUIRE = 20,
	SIDECAR_ROW_TEST = 21,
	SIDECAR_ROW_HOST_SYMBOL = 22,
};

/* One row. Fields that its kind does not use are zero. */
struct sidecar_record {
	uint32_t format; /* SIDECAR_RECORD_FORMAT */
	uint32_t kind; /* enum sidecar_row */
	uint64_t number[8];
	double real;
	char name[SIDECAR_NAME_SIZE];
	char text[3][SIDECAR_TEXT_SIZE];
};

/* Defines a registry: SIDECAR_REGISTRY(symbol) = { rows..., SIDECAR_END }; */
#define SIDECAR_REGISTRY(symbol) \
	SIDECAR_DECLARE(symbol); \
	SIDECAR_KEEP_(".sidecar_labels") \
	static const struct sidecar_label_ sidecar_label_##symbol = { SIDECAR_RECORD_FORMAT, \
		symbol, #symbol }; \
	SIDECAR_KEEP_(".sidecar") const struct sidecar_record symbol[]

/* Declares a registry that another source file defines. */
#define SIDECAR_DECLARE(symbol) SIDECAR_EXTERN_ const struct sidecar_record symbol[]

/* Required. The release is called name-version-platform-variant. */
#define SIDECAR_PACKAGE(name, version, platform, variant) \
	SIDECAR_ROW_(PACKAGE, name, version, platform, variant, 0, 0)

/* The platform that the compiler builds for, where that is one that sidecar runs on. */
#if defined(__linux__) && defined(__x86_64__)
#define SIDECAR_THIS_PLATFORM "linux-x86_64"
#elif defined(__linux__) && defined(__AARCH64EL__)
#define SIDECAR_THIS_PLATFORM "linux-aarch64"
#endif

/* The targets that the package's own libraries hold, as nvcc spells them. Absent: needs no GPU. */
#define SIDECAR_CUDA(targets) SIDECAR_ROW_(CUDA, targets, "", "", "", 0, 0)

/* One of the package's own libraries. Symbols are sought in them, in the order of these rows. */
#define SIDECAR_LIBRARY(file) SIDECAR_ROW_(LIBRARY, file, "", "", "", 0, 0)

/* A dependency that is neither bundled nor a base system library. */
#define SIDECAR_NEEDS(soname) SIDECAR_ROW_(NEEDS, soname, "", "", "", 0, 0)

/*
 * The host's own process supplies these symbols, a name or shell pattern. The package may leave
 * them undefined, and the host's may replace the package's functions of those names.
 */
#define SIDECAR_HOST_SYMBOL(pattern) SIDECAR_ROW_(HOST_SYMBOL, pattern, "", "", "", 0, 0)

/* Another name, such as "libcudnn_ops.so.9.19", under which the library in @file is opened. */
#define SIDECAR_ALIAS(alias, file) SIDECAR_ROW_(ALIAS, file, alias, "", "", 0, 0)

/* A function, int fn(void) or uint32_t fn(void), and the number that it must return. */
#define SIDECAR_ABI(symbol, number) SIDECAR_ROW_(ABI, symbol, "", "", "", 0, number)

/* A symbol that the host will ask sidecar_symbol() for. */
#define SIDECAR_SYMBOL(symbol) SIDECAR_ROW_(SYMBOL, symbol, "", "", "", 0, 0)

/* Two functions of type sidecar_test_fn, and how far apart their results may be. */
#define SIDECAR_SMOKE(test, reference, tolerance) \
	SIDECAR_ROW_(SMOKE, test, reference, "", "", tolerance, 0)

/*
 * A test for `sidecar qualify`: two functions like the smoke test's, run with test->index from 0 to
 * @cases - 1. A host never runs it.
 */
#define SIDECAR_TEST(name, test, reference, cases, tolerance) \
	SIDECAR_ROW_(TEST, name, test, reference, "", tolerance, cases)

/*
 * One implementation of an operation, for sidecar_select(). It serves exactly this @k and @n, every
 * M up to @max_m, and code of @capability (80 for 8.0) or later. Each of the four may be
 * SIDECAR_ANY; a row for any capability is the family's portable one. @facts says what is known to
 * hold for it.
 */
#define SIDECAR_OPERATION(family, symbol, data_type, layout, k, n, max_m, capability, facts) \
	SIDECAR_ROW_( \
		OPERATION, symbol, family, data_type, layout, 0, k, n, max_m, capability, facts)

/* A file, such as a cubin, that goes with the SIDECAR_OPERATION just before it. */
#define SIDECAR_OPERATION_FILE(file) SIDECAR_ROW_(OPERATION_FILE, file, "", "", "", 0, 0)

/* Facts that an operation needs in order to be selected, besides SIDECAR_FACT_CORRECT. */
#define SIDECAR_REQUIRE(facts) SIDECAR_ROW_(REQUIRE, "", "", "", "", 0, facts)

#define SIDECAR_ANY 0

#define SIDECAR_FACT_CORRECT UINT64_C(1) /* it agrees with its reference; always required */
#define SIDECAR_FACT_DETERMINISTIC UINT64_C(2) /* the same inputs give the same bits */
#define SIDECAR_FACT_GRAPH_SAFE UINT64_C(4) /* it can be captured in a CUDA graph */
#define SIDECAR_FACT_SANITIZED UINT64_C(8) /* compute-sanitizer finds nothing in it */
#define SIDECAR_FACT_FASTER UINT64_C(16) /* it beats the host's fallback */
#define SIDECAR_FACT_PROJECT(n) (UINT64_C(1) << (32 + (n))) /* a project's own, 0 to 31 */

/* The compression profile of the zip: "deflate-1", the default, or "store". */
#define SIDECAR_COMPRESSION(profile) SIDECAR_ROW_(COMPRESSION, profile, "", "", "", 0, 0)

/*
 * Lets the audit pass what @rule finds under @name, which may be a shell pattern. The manifest
 * shows the @reason. The audit's message gives the rule and the name to write.
 */
#define SIDECAR_WAIVE(rule, name, reason) SIDECAR_ROW_(WAIVE, reason, rule, name, "", 0, 0)

/* The backend launches these kernels, a name or shell pattern, only from @capability (80) up. */
#define SIDECAR_KERNEL_NEEDS(kernel, capability) \
	SIDECAR_ROW_(KERNEL_NEEDS, kernel, "", "", "", 0, capability)

/* The newest glibc, such as "2.28", and CUDA major version that the package may need. */
#define SIDECAR_MAX_GLIBC(version) SIDECAR_ROW_(MAX_GLIBC, version, "", "", "", 0, 0)
#define SIDECAR_MAX_CUDA(major) SIDECAR_ROW_(MAX_CUDA, "", "", "", "", 0, major)

/* A file pinned by hand. It gets mode 0644 and is never loaded as a library. */
#define SIDECAR_FILE(name, size, sha256) SIDECAR_ROW_(FILE, name, sha256, "", "", 0, size)

/* The rows that `sidecar pin` writes. The last takes a place in the load order, and a build ID. */
#define SIDECAR_PIN(name, size, mode, sha256, verity) \
	SIDECAR_ROW_(PIN, name, sha256, verity, "", 0, size, mode)
#define SIDECAR_PIN_BINARY(name, size, mode, sha256, verity, build_id) \
	SIDECAR_ROW_(PIN, name, sha256, verity, "", 0, size, mode, build_id)
#define SIDECAR_PIN_LIBRARY(name, size, mode, sha256, verity, soname, ...) \
	SIDECAR_ROW_(PIN_LIBRARY, name, sha256, verity, soname, 0, size, mode, __VA_ARGS__)

/* The last row. */
#define SIDECAR_END SIDECAR_ROW_(END, "", "", "", "", 0, 0)

/* Names that end in an underscore, from here on, are not part of the interface. */

/* Lets --package find a registry by its symbol after the symbol table has been stripped. */
struct sidecar_label_ {
	uint64_t format;
	const struct sidecar_record *records;
	char symbol[SIDECAR_NAME_SIZE];
};

/* C lets a literal fill an array without its NUL, and only warns of a longer one. */
#ifdef __cplusplus
#define SIDECAR_EXTERN_ extern "C"
extern "C++" {
template <bool fits> struct sidecar_check_ {
	static_assert(fits, "a string is too long for its sidecar registry field");
};
}
#define SIDECAR_CHECK_(fits) sizeof(sidecar_check_<(fits)>)
#else
#define SIDECAR_EXTERN_ extern
#define SIDECAR_CHECK_(fits) \
	sizeof(struct { \
		_Static_assert(fits, "a string is too long for its sidecar registry field"); \
		int unused; \
	})
#endif

/* clang-format off */
#define SIDECAR_ROW_(kind, name, a, b, c, real, ...) { \
	SIDECAR_RECORD_FORMAT + 0 * SIDECAR_CHECK_(sizeof("" name) <= SIDECAR_NAME_SIZE && \
		sizeof("" a) <= SIDECAR_TEXT_SIZE && sizeof("" b) <= SIDECAR_TEXT_SIZE && \
		sizeof("" c) <= SIDECAR_TEXT_SIZE), \
	SIDECAR_ROW_##kind, { __VA_ARGS__ }, real, name, { a, b, c } }
/* clang-format on */

/* "used" survives the compiler and LTO; "retain" survives the linker's --gc-sections. */
#if defined(__ELF__) && defined(__has_attribute)
#if __has_attribute(retain)
#define SIDECAR_KEEP_(name) __attribute__((used, retain, section(name), aligned(8)))
#else
#define SIDECAR_KEEP_(name) __attribute__((used, section(name), aligned(8)))
#endif
#else
#define SIDECAR_KEEP_(name)
#endif

#endif
