/* What standard error gets only where it is a terminal: colour, and a progress bar. */
#ifndef SDC_CLI_TERMINAL_H
#define SDC_CLI_TERMINAL_H

#include "common/report.h"

/* Writes "error", "warning" or "note" to standard error. */
void sdc_terminal_level(enum sdc_level level, const char *word);

/* From now on, work that has gone on for a while shows a bar that begins with @label. */
void sdc_terminal_start_bar(const char *label);
void sdc_terminal_stop_bar(void);

/* Whatever prints while there may be a bar does so between these, which wipe it and hold it off. */
void sdc_terminal_hold(void);
void sdc_terminal_release(void);

#endif
