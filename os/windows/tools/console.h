/* The console's settings outlast a program, so the ones that sidecar changes are put back. */
#ifndef SDC_OS_WINDOWS_TOOLS_CONSOLE_H
#define SDC_OS_WINDOWS_TOOLS_CONSOLE_H

/* Has the console show UTF-8, and obey escape sequences on standard error. */
void sdc_console_prepare(void);
void sdc_console_restore(void);

#endif
