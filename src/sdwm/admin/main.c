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
} commands[] = {
    {"run", "run a list of commands over the allocation", NULL},
    {"status", "show what waits, runs, is done and has failed in a job", NULL},
    {"exec", "run one command on the allocation's fastest free node, and wait", NULL},
    {"submit", "queue a command, which may depend on others", NULL},
    {"wait", "wait for submitted commands, and print their output", NULL},
    {"cancel", "end submitted commands", NULL},
    {"join", "lend this job's nodes to the commands of another job", NULL},
    {"env", "print Slurm's variables for a job that has given nodes back", NULL},
    {"bcast", "copy a file to every node of the allocation", NULL},
    {"nodes", "show each node's speed and load, as the controller knows them", sdwm_nodes},
    {"why", "say why a job got its nodes, or why it waits", sdwm_why},
    {"report", "render a saved report as text, JSON or HTML", sdwm_report},
    {"replay", "estimate what DWM would have done for this cluster's past jobs", sdwm_replay},
    {"bench", "benchmark this machine", sdwm_bench},
    {"model", "predict a network's latency under load", sdwm_model},
    {"doctor", "check the installation, and name each fix", sdwm_doctor},
};
enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

int admin_parse_options(int argc, char **argv, const char *usage, bool *json, int operands)
{
    const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {json ? "json" : NULL, 0, NULL, 'j'}, {0}};
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'j' && json)
        *json = true;
    if (option == -1 && sdwm_has_operands(argc, argv, operands))
        return -1;
    return admin_print_usage(usage, option == 'h');
}

int admin_print_usage(const char *usage, bool is_asked_for)
{
    fprintf(is_asked_for ? stdout : stderr, "usage: %s\n", usage);
    return is_asked_for ? 0 : SDWM_EXIT_USAGE;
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
    fputs("usage: sdwm COMMAND [--help] ...\n", out);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-7s %s\n", commands[i].name, commands[i].summary);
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
    return print_usage(stderr, admin_refuse("there is no command ", argv[1]));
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
