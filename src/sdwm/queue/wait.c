// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm wait and sdwm cancel.
#include <getopt.h>
#include <stdlib.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/elastic/shrink.h"
#include "sdwm/queue/collect.h"
#include "sdwm/queue/connection.h"
#include "sdwm/queue/usage.h"
#include "sdwm/sdwm.h"

static const char WAIT_USAGE[] =
    "usage: sdwm wait [--shrink] [ID...]\n"
    "Waits for those submitted commands, or for all, and prints their output. The exit status is the\n"
    "number that have not succeeded, up to 101; or 255 if the work is incomplete.\n"
    "  --shrink   give idle nodes back to Slurm meanwhile, the slowest first\n";

static const char CANCEL_USAGE[] =
    "usage: sdwm cancel ID...\n"
    "Ends those commands, and returns when none of them runs. What depends on them does not run.\n";

// `shrinks` is NULL where there is no such option.
static bytes_t read_ids(int argc, char **argv, const char *usage, bool *shrinks)
{
    const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {shrinks ? "shrink" : NULL, no_argument, NULL, 's'}, {0}};
    static wire_writer_t ids;
    usage_begin(argv);
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 's' && shrinks)
        *shrinks = true;
    if (option != -1)
        usage_exit(usage, option);
    for (int i = optind; i < argc; i++)
        usage_ids(&ids, "the argument", argv[i]);
    return bytes_of(&ids);
}

// Returns false if nothing has been submitted.
static bool open_queue(bytes_t ids)
{
    if (connection_open(CONNECTION_TO_ASK, (needs_t){.cpus = 1}))
        return true;
    if (interrupts_take())
        sdwm_die("stopped waiting, on %s", sdwm_signal_name(interrupts_take()));
    if (ids.size > 0)
        sdwm_die("there is no such command, since nothing has been submitted %s",
                 getenv("SLURM_JOB_ID") ? "in this job" : "in this login session, or all of it is over");
    return false;
}

int sdwm_wait(int argc, char **argv)
{
    bool shrinks = false;
    bytes_t ids = read_ids(argc, argv, WAIT_USAGE, &shrinks);
    if (shrinks)
        shrink_check();
    if (!open_queue(ids))
        return EXIT_SUCCESS;
    if (shrinks)
        shrink_start();
    int status = collect(&(queue_wait_t){.ids = ids});
    shrink_finish();
    return status;
}

int sdwm_cancel(int argc, char **argv)
{
    bytes_t ids = read_ids(argc, argv, CANCEL_USAGE, NULL);
    if (ids.size == 0)
        usage_exit(CANCEL_USAGE, '?');
    open_queue(ids);
    return collect_cancelled(&(queue_cancel_t){ids});
}
