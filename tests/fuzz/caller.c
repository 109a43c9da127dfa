// SPDX-License-Identifier: GPL-2.0-or-later
// The description of a run's caller, with its lists of limits and variables, as a worker reads it.
#include "sdwm/run/start/caller.h"

#include "fuzz.h"

// A worker can only lower its hard limits.
static void check_limits(const inheritance_t *inheritance)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit own, wanted = inheritance->limits[resource];
        fuzz_assert(getrlimit(resource, &own) == 0);
        fuzz_assert(wanted.rlim_cur <= wanted.rlim_max && wanted.rlim_max <= own.rlim_max);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_writer_t frame = {0};
    frame_put_header(wire_append(&frame, FRAME_HEADER_BYTES), run_caller_type.code, size);
    wire_put_raw(&frame, data, size);
    caller_t caller;
    if (caller_read(bytes_of(&frame), &caller)) {
        check_limits(&caller.inheritance);
        fuzz_assert(caller.inheritance.nice >= 0 && !(caller.inheritance.ignores >> (SIGTERM - 1) & 1));
        fuzz_assert(strlen(caller.folder) + strlen(caller.shell) < size);
        for (char **entry = caller.variables; entry && *entry; entry++)
            fuzz_assert(strlen(*entry) < size || strchr(*entry, '='));
    }
    free((void *)caller.variables);
    wire_writer_free(&frame);
    return 0;
}
