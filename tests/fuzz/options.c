// SPDX-License-Identifier: GPL-2.0-or-later
// The command line of sdwm run, with a word on each line.
#include "sdwm/run/options.h"

#include <getopt.h>

#include "fuzz.h"
#include "sdwm/run/run.h"

enum {
    MAX_WORDS = 64
};

static void read_options(void *context)
{
    char **words = context;
    size_t count = 0;
    while (words[count])
        count++;
    optind = 0;
    options_t options = options_read(count, words);
    size_t used = options.command_words;
    for (const source_t *source = options.sources; source < options.sources + options.source_count; source++)
        used += source->path ? 1 : source->count;
    fuzz_assert(used < count && *options.replace && options.tries > 0 && options.delimiter < 256);
    fuzz_assert(options.timeout_s >= 0 && isfinite(options.timeout_s) && (!options.resume || options.joblog));
    int status = halt_status(&options.halt, (halt_counts_t){.succeeded = 3, .failed = 200, .total = 203}, 1);
    fuzz_assert(status <= RUN_EXIT_MANY_FAILED && (options.halt.when || status == -1));
    free(options.sources);
    free((void *)options.defaults);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text, *words[MAX_WORDS + 1] = {"run"};
    for (size_t i = 1; i < MAX_WORDS; i++)
        words[i] = strsep(&rest, "\n");
    int status = fuzz_catch_exit(read_options, (void *)words);
    fuzz_assert(status <= 0 || status == RUN_EXIT_ERROR);
    free(text);
    return 0;
}
