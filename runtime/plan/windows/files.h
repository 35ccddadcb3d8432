/* Chooses the held file that each DLL is loaded from, and the one that the probe starts from. */
#ifndef SDC_RUNTIME_PLAN_WINDOWS_FILES_H
#define SDC_RUNTIME_PLAN_WINDOWS_FILES_H

#include "runtime/plan/plan.h"

enum sidecar_status sdc_plan_choose_files(struct sdc_plan *plan, struct sdc_report *report);

#endif
