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
    "Waits for commands of sdwm submit: for those with the given ids, or else for all. It prints each\n"
    "command's output in one piece, and names the commands that did not succeed.\n"
    "\n"
    "Example: submit two commands, and wait for both.\n"
    "  sdwm submit ./fit a.dat\n"
    "  sdwm submit ./fit b.dat\n"
    "  sdwm wait\n"
    "\n"
    "Options:\n"
    "  --shrink  give nodes back to Slurm as soon as the commands no longer need them\n"
    "\n"
    "Exit status:\n"
    "  0         all the commands succeeded\n"
    "  1 to 101  so many failed, were cancelled or were not run; 101 stands for more than 100\n"
    "  255       some work is unfinished, as after a lost node or a signal; a message says why\n"
    "\n"
    "More: man sdwm, and pipelines.md in DWM's manual.\n";

static const char CANCEL_USAGE[] =
    "usage: sdwm cancel ID...\n"
    "Ends the submitted commands that have these ids, whether they wait or run, and returns when they\n"
    "have gone. Commands that were to come after them are not run. A running command gets SIGTERM, and\n"
    "SIGKILL 3 seconds later.\n"
    "\n"
    "Example: stop a server once its client is done.\n"
    "  server=$(sdwm submit ./serve)\n"
    "  ./client\n"
    "  sdwm cancel \"$server\"\n"
    "\n"
    "It prints nothing. The exit status is 0, or 255 if an id is unknown. A later sdwm wait counts a\n"
    "cancelled command among those that did not succeed.\n"
    "\n"
    "More: man sdwm, and pipelines.md in DWM's manual.\n";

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
