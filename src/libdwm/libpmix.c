// SPDX-License-Identifier: MIT
#include "libdwm/libpmix.h"

#include <dlfcn.h>

#include "libdwm/error.h"

libpmix_t pmix;

bool libpmix_load(void)
{
    // By its bare name first, to share the copy that MPI has loaded. PMIx's own plugins need its symbols.
    void *library = dlopen(LIBPMIX, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        library = dlopen(DWM_PMIX_LIBDIR "/" LIBPMIX, RTLD_LAZY | RTLD_GLOBAL);
    return library && (pmix.init = dlsym(library, "PMIx_Init")) && (pmix.put = dlsym(library, "PMIx_Put")) &&
           (pmix.commit = dlsym(library, "PMIx_Commit")) && (pmix.fence = dlsym(library, "PMIx_Fence")) &&
           (pmix.start_fence = dlsym(library, "PMIx_Fence_nb")) &&
           (pmix.explain = dlsym(library, "PMIx_Error_string")) && (pmix.get = dlsym(library, "PMIx_Get")) &&
           (pmix.start_get = dlsym(library, "PMIx_Get_nb")) &&
           (pmix.publish = dlsym(library, "PMIx_Publish")) && (pmix.lookup = dlsym(library, "PMIx_Lookup")) &&
           (pmix.unpublish = dlsym(library, "PMIx_Unpublish")) &&
           (pmix.finalize = dlsym(library, "PMIx_Finalize"));
}

bool libpmix_succeeded(pmix_status_t status, const char *action)
{
    return status == PMIX_SUCCESS || error_raise("PMIx cannot %s: %s", action, pmix.explain(status));
}
