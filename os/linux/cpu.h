/* This machine's instruction set, for a message about an illegal instruction. */
#ifndef SDC_OS_LINUX_CPU_H
#define SDC_OS_LINUX_CPU_H

/* Such as "x86-64-v3, without AVX-512". */
const char *sdc_cpu_description(void);

#endif
