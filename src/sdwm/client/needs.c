// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/needs.h"

#include "sdwm/client/common.h"

need_kind_t needs_of_option(int option)
{
    static const int OPTIONS[NEED_KINDS] = {'c', NEEDS_OPTION_MEM, NEEDS_OPTION_GPUS, 't'};
    need_kind_t kind = 0;
    while (kind < NEED_KINDS && OPTIONS[kind] != option)
        kind++;
    return kind;
}

bool needs_take_option(needs_t *needs, int option, const char *value)
{
    need_kind_t kind = needs_of_option(option);
    if (kind < NEED_KINDS && !needs_read(needs, kind, value))
        sdwm_die("%s takes %s, not \"%s\"", needs_option(kind), needs_expected(kind), value);
    return kind < NEED_KINDS;
}
