/* Turns a system call's result into 0 or an errno value. */
#ifndef SDC_OS_LINUX_RESULT_H
#define SDC_OS_LINUX_RESULT_H

#include <errno.h>

static inline int error_of(long result)
{
	return result < 0 ? errno : 0;
}

#endif
