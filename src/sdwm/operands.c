// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/printable.h"
#include "sdwm/sdwm.h"

bool sdwm_has_operands(int argc, char **argv, int count)
{
    if (argc - optind < count)
        fputs("sdwm: an argument is missing\n", stderr);
    if (argc - optind > count) {
        wire_make_printable(argv[optind + count]);
        fprintf(stderr, "sdwm: unexpected argument \"%s\"\n", argv[optind + count]);
    }
    return argc - optind == count;
}

int sdwm_print_help(const char *help, bool is_asked_for)
{
    if (is_asked_for)
        fputs(help, stdout);
    else
        fprintf(stderr, "%.*s\nAdd --help for the options and an example.\n", (int)strcspn(help, "\n"), help);
    return is_asked_for ? 0 : SDWM_EXIT_USAGE;
}
