// SPDX-License-Identifier: GPL-2.0-or-later
// A list for sdwm run must give the same commands however a pipe cuts it. The first byte picks the options.
#include <stdio.h>
#include <unistd.h>

#include "fuzz.h"
#include "sdwm/run/input/input.h"

static const options_t *const FORMS[] = {
    &(options_t){.delimiter = -1},
    &(options_t){.delimiter = -1, .command_words = 1},
    &(options_t){.delimiter = '\0', .command_words = 1},
    &(options_t){.delimiter = -1, .command_words = 2, .colsep = "\\s*;"},
    &(options_t){.delimiter = -1, .command_words = 2, .csv = true},
    &(options_t){.delimiter = -1, .command_words = 3, .csv = true, .header = true, .results = "results"},
    &(options_t){.delimiter = -1, .command_words = 3, .header = true, .tagstring = "{a}\\t{#}"},
    &(options_t){.delimiter = ',', .command_words = 1, .results = "results"},
    &(options_t){.delimiter = -1, .command_words = 1, .results = "results/{}"},
    &(options_t){.delimiter = -1, .command_words = 1, .results = "results/{//}/{/}"},
    &(options_t){.delimiter = -1, .command_words = 2, .colsep = ",", .results = "results/.{1}{2.}/"},
    &(options_t){.delimiter = -1,
                 .command_words = 3,
                 .csv = true,
                 .batch_rows = 3,
                 .repeats_words = true,
                 .tagstring = "x{.}'{}' {1}",
                 .results = "results"},
};

// No argument may lead out of the folder of --results.
static void note(const job_text_t *job, wire_writer_t *seen)
{
    char *folder;
    fuzz_assert(asprintf(&folder, "/%s/", job->folder) > 0 && !strstr(folder, "/../"));
    free(folder);
    wire_put_u64(seen, job->number);
    wire_put_u64(seen, job->line);
    wire_put_string(seen, job->command);
    wire_put_string(seen, job->tag);
}

static wire_writer_t read_list(options_t options, wire_reader_t rest, size_t piece)
{
    int ends[2];
    fuzz_assert(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO && close(ends[0]) == 0);
    options.command = (char *[]){"echo", "{2/.}", "'{a}'"};
    options.sources = &(source_t){.path = "-"};
    options.source_count = 1;
    options.replace = "{}";
    input_t *input = input_open(&options);
    wire_writer_t seen = {0};
    job_text_t job;
    rows_status_t status;
    while ((status = input_next(input, &job)) == ROWS_MORE || status == ROWS_WAIT) {
        piece = piece < rest.left ? piece : rest.left;
        if (status == ROWS_MORE)
            note(&job, &seen);
        else if (piece > 0)
            fuzz_assert(write(ends[1], wire_get_raw(&rest, piece), piece) == (ssize_t)piece);
        else
            ends[1] = close(ends[1]) - 1;
    }
    wire_put_u8(&seen, status);
    input_close(input);
    close(ends[1]);
    return seen;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wire_reader_t list = wire_reader(data, size);
    uint8_t choice = wire_get_u8(&list);
    options_t options = *FORMS[choice % (sizeof FORMS / sizeof *FORMS)];
    wire_writer_t whole = read_list(options, list, 4096), cut = read_list(options, list, 1 + size / 64);
    fuzz_assert(whole.size == cut.size && !memcmp(whole.data, cut.data, cut.size));
    wire_writer_free(&whole);
    wire_writer_free(&cut);
    return 0;
}
