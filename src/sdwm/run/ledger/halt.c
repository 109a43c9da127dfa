// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/halt.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/run/run.h"

halt_t halt_read(const char *text)
{
    // GNU parallel's short forms.
    static const char *const SHORT[][2] = {{"1", "soon,fail=1"},     {"2", "now,fail=1"},
                                           {"soon", "soon,fail=1"},  {"now", "now,fail=1"},
                                           {"-1", "soon,success=1"}, {"-2", "now,success=1"}};
    if (!strcasecmp(text, "never") || !strcmp(text, "0"))
        return (halt_t){0};
    for (size_t i = 0; i < sizeof SHORT / sizeof *SHORT; i++)
        text = strcasecmp(text, SHORT[i][0]) ? text : SHORT[i][1];
    char when[8] = "", why[8] = "", amount[32] = "", *end;
    sscanf(text, "%7[^,],%7[^=]=%31s", when, why, amount);
    halt_t halt = {.limit = strtod(amount, &end)};
    halt.when = !strcasecmp(when, "now") ? HALT_NOW : !strcasecmp(when, "soon") ? HALT_SOON : HALT_NEVER;
    halt.counts_failures = !strcasecmp(why, "fail") || !strcasecmp(why, "done");
    halt.counts_successes = !strcasecmp(why, "success") || !strcasecmp(why, "done");
    halt.is_percent = !strcmp(end, "%");
    if (!halt.when || !(halt.counts_failures || halt.counts_successes) || !(halt.limit > 0) ||
        (halt.is_percent ? halt.limit > 100 : *end || halt.limit != floor(halt.limit)))
        sdwm_die("--halt takes never, or a rule such as now,fail=1 or soon,success=10%%, not \"%s\"", text);
    return halt;
}

int halt_status(const halt_t *halt, halt_counts_t counts, int last)
{
    double count = halt->counts_failures * counts.failed + halt->counts_successes * counts.succeeded;
    if (!halt->when ||
        (halt->is_percent ? !counts.total || count * 100 < halt->limit * counts.total : count < halt->limit))
        return -1;
    if (!halt->counts_failures)
        return 0;
    if (halt->is_percent)
        return ceil(100.0 * counts.failed / counts.total);
    return halt->limit == 1 ? last : fmin(counts.failed, RUN_EXIT_MANY_FAILED);
}
