// SPDX-License-Identifier: MIT
// libpmix's functions. It is loaded only when it is to be used.
#ifndef DWM_LIBDWM_LIBPMIX_H
#define DWM_LIBDWM_LIBPMIX_H

#include <pmix.h>
#include <stdbool.h>

#define LIBPMIX "libpmix.so.2"

typedef struct {
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Fence) *fence;
    __typeof__(PMIx_Fence_nb) *start_fence;
    __typeof__(PMIx_Error_string) *explain;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Get_nb) *start_get;
    __typeof__(PMIx_Publish) *publish;
    __typeof__(PMIx_Lookup) *lookup;
    __typeof__(PMIx_Unpublish) *unpublish;
    __typeof__(PMIx_Finalize) *finalize;
} libpmix_t;

extern libpmix_t pmix;

// Fills `pmix`. After a failure, dlerror() has the cause.
bool libpmix_load(void);
// Raises "PMIx cannot ACTION" unless the status is success.
bool libpmix_succeeded(pmix_status_t status, const char *action);

#endif
