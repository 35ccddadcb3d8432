/*
 * The compiler includes this before each source file. The functions that Windows's C library lacks
 * get names of our own, so that they cannot clash with a host's substitutes. os/os.h declares them.
 */
#ifndef SDC_OS_WINDOWS_LIBC_H
#define SDC_OS_WINDOWS_LIBC_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Without optimization these are macros, for functions that os/os.h must not declare again. */
#undef strcasecmp
#undef strncasecmp

#define gmtime_r sdc_gmtime_r
#define memmem sdc_memmem
#define reallocarray sdc_reallocarray
#define stpcpy sdc_stpcpy
#define strcasestr sdc_strcasestr
#define strndup sdc_strndup
#define strptime sdc_strptime
#define strsep sdc_strsep
#define strverscmp sdc_strverscmp
#define timegm _mkgmtime
#define vasprintf __mingw_vasprintf

/* The C library's own gives the text in the user's code page rather than in UTF-8. */
#define getenv sdc_getenv
char *getenv(const char *name);

#define EDQUOT 200

#endif
