/* Lower case for comparing file names, with the same result on every machine. */
#ifndef SDC_REGISTRY_LOWER_CASE_H
#define SDC_REGISTRY_LOWER_CASE_H

#include <stdint.h>

/* The simple lower-case mapping of Unicode 14. A character that has none is returned as it is. */
uint32_t sdc_lower_case(uint32_t code);

#endif
