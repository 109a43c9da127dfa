// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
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
