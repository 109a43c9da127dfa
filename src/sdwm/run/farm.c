// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm run inside its step: a libdwm loop whose items are the list's commands.
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/dwm.h"
#include "sdwm/run/command.h"
#include "sdwm/run/guard.h"
#include "sdwm/run/list.h"
#include "sdwm/run/run.h"

static bool read_list(const char *path, const char *name, wire_writer_t *packed)
{
    int fd = run_open_list(path);
    if (fd < 0)
        return false;
    FILE *file = fdopen(fd, "r");
    if (!file)
        run_die("read the list");
    uint64_t line;
    const char *error = list_pack(file, packed, &line);
    if (error)
        fprintf(stderr, "sdwm: %s:%" PRIu64 ": %s\n", name, line, error);
    fclose(file);
    return !error;
}

// Returns false, on every rank, if rank 0 has refused the list.
static bool share_list(const char *path, const char *name, wire_writer_t *packed)
{
    int64_t size = dwm_rank() == 0 && read_list(path, name, packed) ? (int64_t)packed->size : -1;
    dwm_bcast(&size, sizeof size, 0);
    if (size < 0)
        return false;
    if (dwm_rank() != 0) {
        *packed = (wire_writer_t){.data = malloc(size + 1), .size = size, .capacity = size};
        if (!packed->data)
            run_die("hold the list");
    }
    dwm_bcast(packed->data, size, 0);
    return true;
}

// Returns the exit status on rank 0, and 0 on the others.
static int run_list(slot_t *slot, const wire_writer_t *packed, const char *name)
{
    size_t count;
    list_command_t *commands = list_unpack(packed->data, packed->size, &count);
    output_printer_t printer = {.list_name = name, .spools = calloc(dwm_size(), sizeof *printer.spools)};
    if (!commands || !printer.spools)
        run_die("hold the list");

    dwm_loop_t *loop = dwm_loop_begin(0, count, DWM_SINGLE);
    dwm_loop_gather(loop, output_gather, &printer);
    output_sender_t output = {.loop = loop};
    for (int64_t item, end; dwm_loop_next(loop, &item, &end) > 0;)
        output_end_command(&output, commands[item].line, command_run(slot, commands[item].text, &output));
    dwm_loop_end(loop);

    free(printer.spools);
    free(commands);
    if (printer.failures > 0)
        fprintf(stderr, "sdwm: %" PRIu64 " of %zu commands failed\n", printer.failures, count);
    return printer.failures < RUN_EXIT_MANY_FAILED ? (int)printer.failures : RUN_EXIT_MANY_FAILED;
}

// libdwm uses PMIx only in a program that is the whole task.
static void stand_in_for_guard(void)
{
    const char *task = getenv("SLURM_TASK_PID");
    char own[16];
    snprintf(own, sizeof own, "%d", getpid());
    if (task && strtol(task, NULL, 10) == getppid())
        setenv("SLURM_TASK_PID", own, 1);
}

int farm_run(const char *path, const char *name)
{
    slot_t slot;
    guard_start();
    stand_in_for_guard();
    dwm_init();
    // Only now does the environment tell a command that it is no rank.
    slot_open(&slot);
    wire_writer_t packed = {0};
    int status = dwm_rank() == 0 ? RUN_EXIT_ERROR : EXIT_SUCCESS;
    if (share_list(path, name, &packed))
        status = run_list(&slot, &packed, name);
    wire_writer_free(&packed);
    slot_close(&slot);
    dwm_finalize();
    return status;
}
