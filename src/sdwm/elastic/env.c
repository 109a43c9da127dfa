// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/elastic/env.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "libdwm/launcher.h"
#include "sdwm/client/common.h"
#include "sdwm/elastic/resized.h"
#include "sdwm/elastic/slurm.h"
#include "sdwm/sdwm.h"
#include "wire/shrunk.h"

static const char USAGE[] =
    "usage: sdwm env [--plain]\n"
    "Prints shell commands that bring Slurm's variables, such as SLURM_JOB_NODELIST, up to date after the\n"
    "job has given nodes back. mpirun needs that. It prints nothing in a job that still has all its nodes.\n"
    "\n"
    "Example: start an MPI program on the nodes that are left.\n"
    "  eval \"$(sdwm env)\"\n"
    "  mpirun ./solve\n"
    "\n"
    "Options:\n"
    "  --plain  print NAME=VALUE lines instead of shell commands\n"
    "\n"
    "More: man sdwm, and elastic.md in DWM's manual.\n";

// Returns lines as in resized.h, to free; or NULL if Slurm cannot tell.
static char *find_changes(void)
{
    own_job_t job;
    if (!slurm_find_own_job(&job))
        return NULL;
    const char *old = getenv("SLURM_JOB_NODELIST");
    char *old_nodes = slurm_expand(old ? old : job.hostlist), *lines = NULL;
    resized_t resized = {job.id, old_nodes, job.nodes, .hostlist = job.hostlist};
    if (old_nodes && (!getenv("SLURM_GPUS") || slurm_count_gpus(&job, &resized.gpus))) {
        size_t size;
        FILE *out = sdwm_need(open_memstream(&lines, &size));
        resized_print(&resized, out);
        if (fclose(out) != 0)
            sdwm_die("out of memory");
    }
    free(old_nodes);
    slurm_free_job(&job);
    return lines;
}

static bool next_change(char **lines, char **name, char **value)
{
    *value = strsep(lines, "\n");
    *name = strsep(value, "=");
    return *value;
}

bool env_follow_job(void)
{
    char *lines = find_changes(), *rest = lines;
    for (char *name, *value; next_change(&rest, &name, &value);)
        setenv(name, value, 1);
    free(lines);
    return wire_shrunk_is_told(launcher_number("SLURM_JOB_ID"));
}

static void print_for_shell(const char *name, const char *value)
{
    printf("export %s='", name);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    puts("'");
}

int sdwm_env(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"plain", no_argument, NULL, 'p'}, {0}};
    bool is_plain = false;
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'p')
        is_plain = true;
    if (option != -1 || optind < argc) {
        fputs(USAGE, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : SDWM_EXIT_USAGE;
    }
    char *lines = launcher_number("SLURM_JOB_ID") ? find_changes() : sdwm_need(strdup("")), *rest = lines;
    if (!lines)
        sdwm_die("cannot tell which nodes this job has: %s", slurm_complaint());
    if (is_plain)
        fputs(lines, stdout);
    for (char *name, *value; !is_plain && next_change(&rest, &name, &value);)
        print_for_shell(name, value);
    free(lines);
    if (fflush(stdout) != 0)
        sdwm_die("cannot write the output: %m");
    return 0;
}
