// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"

void setup_forget(setup_t *setup, bool leaves_folder)
{
    environment_free(&setup->starter.environment);
    parcel_drop(setup->parcel);
    setup->parcel = NULL;
    if (leaves_folder && chdir("/") != 0)
        sdwm_die("cannot enter /: %m");
}

void setup_take(setup_t *setup, const run_setup_t *told, bytes_t own_caller, const char *broker)
{
    setup_forget(setup, false);
    setup->run = told->run;
    setup->timeout_s = told->timeout_s;
    setup->is_live = told->is_live;
    setup->parcel =
        parcel_of_frame(&(frame_t){.body = bytes_reader(told->caller.size ? told->caller : own_caller)});
    *setup->error = '\0';
    caller_t caller;
    char node[WIRE_TEXT_BYTES];
    if (!caller_read(parcel_bytes(setup->parcel), &caller))
        snprintf(setup->error, sizeof setup->error, "a worker on %s cannot read the run's environment",
                 launcher_node_name(node));
    else if (broker && chdir(caller.folder) != 0)
        snprintf(setup->error, sizeof setup->error,
                 "cannot enter %s on %s: %m; start from a folder that all nodes have", caller.folder,
                 launcher_node_name(node));
    else
        command_prepare(&setup->starter, &caller, broker);
    free(caller.variables);
}
