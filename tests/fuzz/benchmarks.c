// SPDX-License-Identifier: GPL-2.0-or-later
// An agent's past benchmarks. The input is also read as a BenchmarkProgram's output, and as a GPU's rates.
#include <stdio.h>
#include <unistd.h>

#include "agent/verdict.h"
#include "figures.h"
#include "probe/gpu.h"

static void check_scores(const double speed[WIRE_PROFILE_COUNT])
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        fuzz_assert(!isnan(speed[profile]));
        check_score(speed[profile]);
    }
}

static void check_history(const char *path)
{
    history_t history, again;
    history_load(&history, path, "cpu");
    check_score(verdict_usual_speed(&history, WIRE_PROFILE_MIXED));
    if (history.count)
        check_scores(verdict_of(&history, 86400).speed);
    fuzz_assert(unlink(path) == 0 && history_save(&history, path, "cpu"));
    history_load(&again, path, "cpu");
    fuzz_assert(again.count == history.count);
    for (size_t i = 0; i < history.count; i++) {
        check_scores(history.runs[i].speed);
        fuzz_assert(again.runs[i].at == history.runs[i].at);
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            fuzz_assert(fuzz_is_near(history.runs[i].speed[profile], again.runs[i].speed[profile]));
    }
}

static void check_rates(const probe_rates_t *rates)
{
    char line[512] = "";
    probe_rates_t again;
    check_score(probe_gpu_score(rates));
    FILE *file = fmemopen(line, sizeof line, "w");
    probe_rates_print(rates, file);
    fclose(file);
    fuzz_assert(fuzz_is_printable(rates->name) && probe_rates_parse(line, &again));
    fuzz_assert(fabs(probe_gpu_score(&again) / probe_gpu_score(rates) - 1) < 1e-3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    double speed[WIRE_PROFILE_COUNT];
    probe_rates_t rates;
    check_history(fuzz_file("benchmarks", data, size));
    if (probe_parse_scores(text, speed))
        check_scores(speed);
    if (probe_rates_parse(text, &rates))
        check_rates(&rates);
    free(text);
    return 0;
}
