/* The parts of messages that differ between systems. */
#ifndef SDC_RUNTIME_ADVICE_H
#define SDC_RUNTIME_ADVICE_H

#include "common/report.h"

#ifdef _WIN32

#define SDC_CHECK_DRIVER "check nvidia-smi and the Event Viewer"
#define SDC_CHECK_PROBE "check the antivirus program's log, and the limit on memory"
#define SDC_LOADER_IS_BROKEN \
	"this call comes from DllMain, or from a DLL's constructor, where no thread can " \
	"start" SDC_FIX "open the package after the DLL has been loaded"

#else

#define SDC_CHECK_DRIVER "check nvidia-smi and dmesg"
#define SDC_CHECK_PROBE "check LD_PRELOAD and the limits on processes and memory"
#define SDC_LOADER_IS_BROKEN \
	"this process was forked while another thread was in dlopen() or dlclose(), so it can " \
	"load no library" SDC_FIX "fork when no thread is, or start a new program"

#endif

#endif
