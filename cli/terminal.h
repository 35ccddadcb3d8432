/* Colour and a progress bar, which are used only if standard error is a terminal. */
#ifndef SDC_CLI_TERMINAL_H
#define SDC_CLI_TERMINAL_H

#include "common/progress.h"
#include "common/report.h"

/* Writes "error", "warning" or "note" to standard error. */
void sdc_terminal_print_level(enum sdc_level level, const char *word);

/* Between these calls, a thread draws a bar labelled @label whenever hashing takes a while. */
void sdc_terminal_start_bar(const char *label);
void sdc_terminal_stop_bar(void);

/* From now on the bar shows what this was last given, instead of the bytes that were hashed. */
void sdc_terminal_set_progress(struct sdc_progress progress);

/* Call these around any output. They erase the bar and keep it from being redrawn meanwhile. */
void sdc_terminal_lock(void);
void sdc_terminal_unlock(void);

#endif
