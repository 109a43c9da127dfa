// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/usage.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/command.h"
#include "common/printable.h"
#include "sdwm/client/common.h"
#include "sdwm/queue/ids.h"
#include "sdwm/sdwm.h"
#include "services/queue/messages.h"

void usage_begin(char **argv)
{
    // With one of the three closed, a socket would take its place.
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            exit(SDWM_EXIT_ERROR);
    argv[0] = "sdwm";
}

void usage_exit(const char *usage, int option)
{
    sdwm_print_help(usage, option == 'h');
    if (option == 'h')
        exit(fflush(stdout) != 0 || ferror(stdout) ? SDWM_EXIT_ERROR : EXIT_SUCCESS);
    sdwm_abort();
}

// As a shell makes of <(...). Where the command runs, that name would be missing, or another file's.
static void refuse_own_descriptor(const char *word)
{
    const char *equals = strchr(word, '='), *path = equals ? equals + 1 : word;
    for (const char *const *folder = (const char *[]){"/dev/fd/", "/proc/self/fd/", NULL}; *folder;
         folder++) {
        if (strncmp(path, *folder, strlen(*folder)) != 0)
            continue;
        char *end;
        long fd = strtol(path + strlen(*folder), &end, 10);
        if (!*end && fd > STDERR_FILENO && fd <= INT_MAX && fcntl((int)fd, F_GETFD) >= 0)
            sdwm_die("the command could not read %s, which is open only in this process; to use <(...), give "
                     "the whole command to bash -c",
                     path);
    }
}

bytes_t usage_command(int argc, char **argv)
{
    static wire_writer_t words;
    if (optind == argc || !*argv[optind])
        sdwm_die("the command is missing; give a program and its arguments after the options");
    for (int i = optind; i < argc; i++) {
        refuse_own_descriptor(argv[i]);
        wire_put_raw(&words, argv[i], strlen(argv[i]) + 1);
    }
    if (words.failed || words.size > QUEUE_COMMAND_BYTES)
        sdwm_die("the command is over 1 MiB; pass its arguments in a file");
    return bytes_of(&words);
}

void usage_die_of_refusal(const char *refusal, bytes_t words)
{
    char line[120];
    wire_command_join(words.data, words.size, line, sizeof line);
    wire_make_printable(line);
    sdwm_die("%s: %s", refusal, line);
}

void usage_ids(wire_writer_t *ids, const char *what, const char *text)
{
    const char *fault = ids_read(ids, text);
    if (fault)
        sdwm_die("%s \"%.64s\" %s", what, text, fault);
}
