// SPDX-License-Identifier: GPL-2.0-or-later
// The command line. Its options have sbcast's names and meanings.
#include "sdwm/bcast/bcast.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/subprocess.h"
#include "sdwm/sdwm.h"

enum {
    MOST_COMPONENTS = 128 // as in Slurm
};

static const char HELP[] =
    "usage: sdwm bcast [OPTION...] SOURCE DEST\n"
    "Copies a file to every node of a job, as sbcast does. The file crosses each slow link only once.\n"
    "\n"
    "Example, in a job script:\n"
    "  sdwm bcast genome.db /tmp/genome-%j.db\n"
    "\n"
    "If DEST ends in /, the file is copied into that folder. In DEST, %j stands for the job's id, %u for\n"
    "its user, %x for its name, %A and %a for its array's id and task index, and %% for a percent sign.\n"
    "\n"
    "Options:\n"
    "  -f, --force     replace DEST if it exists\n"
    "  -p, --preserve  keep the file's times; its permissions are always kept\n"
    "  -j, --jobid ID  copy to the nodes of job ID; the default is the job that you are in\n"
    "\n"
    "More: man sdwm, and broadcast.md in DWM's manual.\n";

static _Noreturn void fail(void)
{
    exit(EXIT_FAILURE);
}

static const char *expansion_of(char letter, const char *job)
{
    static const char *const VARIABLES[] = {"uUSER", "xSLURM_JOB_NAME", "ASLURM_ARRAY_JOB_ID",
                                            "aSLURM_ARRAY_TASK_ID"};
    if (letter == '%' || letter == 'j')
        return letter == 'j' ? job : "%";
    for (size_t i = 0; i < sizeof VARIABLES / sizeof *VARIABLES; i++) {
        if (letter != *VARIABLES[i])
            continue;
        const char *current = getenv("SLURM_JOB_ID");
        if (letter != 'u' && (!current || strcmp(current, job) != 0))
            sdwm_die("%%%c is known only for the current job", letter);
        if (!getenv(VARIABLES[i] + 1))
            sdwm_die("%%%c needs $%s, which is not set", letter, VARIABLES[i] + 1);
        return getenv(VARIABLES[i] + 1);
    }
    sdwm_die("in DEST, %% must start %%j, %%u, %%x, %%A, %%a or %%%%");
}

static char *destination_of(const char *pattern, const char *source, const char *job)
{
    wire_writer_t path = {0};
    if (*pattern != '/') {
        char *folder = get_current_dir_name();
        if (!folder)
            sdwm_die("cannot find the current folder: %m");
        wire_put_raw(&path, folder, strlen(folder));
        wire_put_u8(&path, '/');
        free(folder);
    }
    for (const char *next = pattern; *next; next++) {
        const char *text = *next == '%' ? expansion_of(*++next, job) : NULL;
        wire_put_raw(&path, text ? text : next, text ? strlen(text) : 1);
    }
    if (pattern[strlen(pattern) - 1] == '/')
        wire_put_raw(&path, basename(source), strlen(basename(source)));
    return sdwm_text(&path);
}

// A step cannot span components, so they take turns, each in a process of its own.
static int send_to_components(bcast_options_t *options, const char *job)
{
    bcast_job_t components[MOST_COMPONENTS];
    size_t count = bcast_find_job(job, components, MOST_COMPONENTS);
    bool has_failed = false;
    for (size_t i = 0; i < count; i++) {
        options->job = components[i];
        options->follows = i > 0;
        if (count == 1 || subprocess_fork(false)) {
            sdwm_on_death(fail);
            return bcast_send(options);
        }
        subprocess_wait();
        has_failed |= subprocess_has_failed();
    }
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int sdwm_bcast(int argc, char **argv)
{
    static const struct option OPTIONS[] = {{"force", 0, NULL, 'f'},        {"preserve", 0, NULL, 'p'},
                                            {"jobid", 1, NULL, 'j'},        {"help", 0, NULL, 'h'},
                                            {"receive-from", 1, NULL, 'r'}, {0}};
    bcast_options_t options = {0};
    const char *job = getenv("SLURM_JOB_ID");
    sdwm_on_death(fail);
    argv[0] = "sdwm";
    int option;
    while ((option = getopt_long(argc, argv, "fpj:h", OPTIONS, NULL)) > 0 && strchr("fpj", option)) {
        options.force |= option == 'f';
        options.preserve |= option == 'p';
        job = option == 'j' ? optarg : job;
    }
    if (option == 'r')
        return bcast_receive(optarg);
    if (option != -1 || !sdwm_has_operands(argc, argv, 2))
        return sdwm_print_help(HELP, option == 'h');
    if (!*argv[optind + 1]) {
        sdwm_say("DEST is empty; give the path that the copy should have on each node");
        return SDWM_EXIT_USAGE;
    }
    if (!job || !*job || job[strspn(job, "0123456789")] || strlen(job) >= sizeof options.job.id)
        sdwm_die("bcast needs a job: run it inside sbatch or salloc, or give --jobid and a number");
    options.source = argv[optind];
    char *destination = destination_of(argv[optind + 1], options.source, job);
    options.destination = destination;
    int status = send_to_components(&options, job);
    free(destination);
    return status;
}
