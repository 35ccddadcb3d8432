/* Text files as editors and shells save them. */
#ifndef SDC_COMMON_TOOLS_TEXT_FILE_H
#define SDC_COMMON_TOOLS_TEXT_FILE_H

#include "common/text.h"

/*
 * Appends @bytes to @text as UTF-8 with LF line ends. They may be UTF-8 or UTF-16, with or without
 * a byte order mark, and their lines may end in LF, CRLF or CR. False if they are not text.
 */
bool sdc_lines_decode(const void *bytes, size_t size, struct sdc_text *text);

/* Cuts the next line from *rest, which is NULL after the last, and drops the blanks around it. */
char *sdc_lines_next(char **rest);

#endif
