// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/admission.h"

#include <sys/resource.h>
#include <time.h>

#include "common/process.h"

// Of a limit on CPU time: how much earlier runs may have used up.
static const double MOST_USED = 0.1;

bool admission_needs_new_root(const run_open_t *request)
{
    wire_reader_t frames = bytes_reader(request->caller);
    run_caller_t caller;
    if (!message_next(&frames, &run_caller_type, &caller))
        return false;
    wire_reader_t limits = bytes_reader(caller.limits);
    run_limit_t limit;
    struct rlimit own;
    for (int resource = 0; message_next(&limits, &run_limit_type, &limit); resource++)
        if (process_limit_is_fatal(resource) && getrlimit(resource, &own) == 0 && own.rlim_max < limit.hard)
            return true;
    return getrlimit(RLIMIT_CPU, &own) == 0 && (double)clock() / CLOCKS_PER_SEC > MOST_USED * own.rlim_max;
}
