// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "report/report.h"
#include "sdwm/admin/admin.h"

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
    const char *heading; // of the group that starts here
} commands[] = {
    {"run", "run a list of commands on the job's nodes", NULL, "Run commands in a job"},
    {"exec", "run one command on the job's fastest node that has room, and wait for it", NULL, NULL},
    {"submit", "add a command to the job's command queue, and return at once", NULL, NULL},
    {"wait", "wait for submitted commands, and print their output", NULL, NULL},
    {"cancel", "cancel submitted commands", NULL, NULL},
    {"status", "show the progress of a job's commands", NULL, NULL},
    {"join", "lend this job's nodes to the commands of another job", NULL, NULL},
    {"env", "print Slurm's variables for a job that has given nodes back", NULL, NULL},
    {"bcast", "copy a file to every node of the job", NULL, NULL},
    {"nodes", "show each node's speed and load", sdwm_nodes, "Look at nodes and jobs"},
    {"why", "say why a job waits, or why it got its nodes", sdwm_why, NULL},
    {"report", "show a saved report as text, JSON or HTML", sdwm_report, NULL},
    {"doctor", "check the installation, and say how to fix each problem", sdwm_doctor, "For admins"},
    {"replay", "estimate what DWM would have gained for this cluster's past jobs", sdwm_replay, NULL},
    {"bench", "benchmark this machine", sdwm_bench, NULL},
    {"model", "predict a network's latency as its traffic grows", sdwm_model, NULL},
};
enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

int admin_parse_options(int argc, char **argv, const char *help, bool *json, int operands)
{
    const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {json ? "json" : NULL, 0, NULL, 'j'}, {0}};
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'j' && json)
        *json = true;
    if (option == -1 && sdwm_has_operands(argc, argv, operands))
        return -1;
    return sdwm_print_help(help, option == 'h');
}

int admin_refuse(const char *message, const char *value)
{
    fprintf(stderr, "sdwm: %s\"", message);
    report_put_text(value, stderr);
    fputs("\"\n", stderr);
    return SDWM_EXIT_USAGE;
}

static int print_usage(FILE *out, int status)
{
    fputs("usage: sdwm SUBCOMMAND [OPTION...] [ARGUMENT...]\n"
          "DWM gives Slurm jobs the nodes that are fastest now, and lets fast nodes take more of a job's "
          "work.\n"
          "sdwm runs commands in a job, and shows what DWM knows about nodes and jobs.\n"
          "\n"
          "Example: run each line of commands.txt, on four nodes.\n"
          "  sbatch --dwm -N4 --wrap 'sdwm run commands.txt'\n",
          out);
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (commands[i].heading)
            fprintf(out, "\n%s:\n", commands[i].heading);
        fprintf(out, "  %-7s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\n"
          "Options:\n"
          "  -h, --help     print this help; after a subcommand, print that subcommand's help\n"
          "  -V, --version  print DWM's version\n"
          "\n"
          "More: man sdwm, and guides/user.md in DWM's manual. man spank_dwm describes the --dwm flags.\n",
          out);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return print_usage(stderr, SDWM_EXIT_USAGE);
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
        return print_usage(stdout, 0);
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
        return puts("sdwm " PACKAGE_VERSION) < 0;
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (commands[i].run && !strcmp(argv[1], commands[i].name)) {
            argv[1] = program_invocation_name; // for getopt's messages
            return commands[i].run(argc - 1, argv + 1);
        }
    int status = admin_refuse("there is no subcommand ", argv[1]);
    fputs("sdwm --help lists the subcommands.\n", stderr);
    return status;
}

int main(int argc, char **argv)
{
    program_invocation_name = program_invocation_short_name = "sdwm";
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "sdwm: cannot write the output: %s\n", strerror(errno));
    return 1;
}
