// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/sacct.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "sdwm/admin/sacct_columns.h"

#define FAIL(history, ...) (snprintf((history)->error, sizeof(history)->error, __VA_ARGS__), false)
#define REMEDY "; make the file with: " SACCT_COMMAND

const char *sacct_reason_text(sacct_reason_t reason)
{
    static const char *const TEXTS[SACCT_REASONS] = {
        [SACCT_NEVER_RAN] = "never ran",
        [SACCT_UNFINISHED] = "had not ended",
        [SACCT_REPEATED] = "already in the file",
        [SACCT_MISSHAPEN] = "fields missing, or not matching the header",
    };
    return TEXTS[reason];
}

void sacct_skip(sacct_skipped_t *skipped, const char *id, size_t line)
{
    if (skipped->count++ >= SACCT_EXAMPLES)
        return;
    char *example = skipped->examples[skipped->count - 1];
    if (*id)
        snprintf(example, SACCT_MAX_LABEL, "%s", id);
    else
        snprintf(example, SACCT_MAX_LABEL, "line %zu", line);
    wire_make_printable(example);
}

static bool take_header(sacct_t *history, const sacct_row_t *row, sacct_header_t *header)
{
    sacct_header_read(row, header);
    const bool *has = header->has;
    const char *missing = NULL;
    if (!has[COLUMN_SUBMIT] && !has[COLUMN_ELIGIBLE])
        missing = "Submit";
    else if (!has[COLUMN_ELAPSED] && !has[COLUMN_RAW_ELAPSED] && !(has[COLUMN_START] && has[COLUMN_END]))
        missing = "Elapsed (or ElapsedRaw, or Start and End)";
    else if (!has[COLUMN_CPUS] && !has[COLUMN_TRES] && !has[COLUMN_ASKED_CPUS] && !has[COLUMN_ASKED_TRES])
        missing = "NCPUS (or AllocCPUS, ReqCPUS, AllocTRES or ReqTRES)";
    history->has_ids = has[COLUMN_ID] || has[COLUMN_RAW_ID];
    history->has_eligible = has[COLUMN_ELIGIBLE];
    return !missing || FAIL(history, "the header has no column %s" REMEDY, missing);
}

// Files that were joined repeat the header.
static bool is_header(const sacct_row_t *row)
{
    size_t names = 0;
    for (size_t i = 0; i < row->count; i++)
        names += sacct_is_column(row->fields[i]);
    return names >= 3;
}

// The first that is known and not 0; or else 0.
static double first_of(double best, double other)
{
    return best > 0 ? best : other > 0 ? other : 0;
}

static double number(const sacct_cells_t *cells, sacct_column_t column)
{
    return cells->values[column].number;
}

static bool has_state(const sacct_cells_t *cells, const char *state)
{
    return !strncasecmp(cells->texts[COLUMN_STATE], state, strlen(state));
}

static double elapsed_s(const sacct_cells_t *cells)
{
    double stated_s = fmax(number(cells, COLUMN_ELAPSED), number(cells, COLUMN_RAW_ELAPSED));
    if (!isnan(stated_s))
        return stated_s;
    return number(cells, COLUMN_END) - number(cells, COLUMN_START) - fmax(number(cells, COLUMN_SUSPENDED), 0);
}

static double memory_mib(const sacct_cells_t *cells, const sacct_job_t *job)
{
    sacct_memory_t asked = cells->values[COLUMN_MEMORY].memory;
    double times = asked.per == 'c' ? job->cpus : asked.per == 'n' ? fmax(job->nodes, 1) : 1;
    double asked_mib = isnan(asked.mib) ? 0 : fmin(asked.mib * times, SACCT_MAX_MIB);
    return first_of(cells->values[COLUMN_TRES].tres.memory_mib,
                    first_of(asked_mib, cells->values[COLUMN_ASKED_TRES].tres.memory_mib));
}

// What the job held counts before what it asked for.
static sacct_job_t describe(const sacct_cells_t *cells)
{
    const sacct_tres_t *held = &cells->values[COLUMN_TRES].tres,
                       *asked = &cells->values[COLUMN_ASKED_TRES].tres;
    double asked_cpus = first_of(number(cells, COLUMN_ASKED_CPUS), asked->cpus);
    double asked_nodes = first_of(number(cells, COLUMN_ASKED_NODES), asked->nodes);
    sacct_job_t job = {
        .submit_s = fmax(number(cells, COLUMN_SUBMIT), number(cells, COLUMN_ELIGIBLE)),
        .elapsed_s = fmax(elapsed_s(cells), 1),
        .limit_s = first_of(number(cells, COLUMN_LIMIT), 60 * number(cells, COLUMN_RAW_LIMIT)),
        .nodes = (uint32_t)first_of(first_of(number(cells, COLUMN_NODES), held->nodes), asked_nodes),
        .cpus = (uint32_t)first_of(first_of(number(cells, COLUMN_CPUS), held->cpus), asked_cpus),
        .gpus = (uint32_t)first_of(held->gpus, asked->gpus),
        .asked_cpus = (uint32_t)asked_cpus,
        .timed_out = has_state(cells, "TIMEOUT"),
        .is_unlimited = !strcasecmp(cells->texts[COLUMN_LIMIT], "UNLIMITED") ||
                        !strcasecmp(cells->texts[COLUMN_RAW_LIMIT], "UNLIMITED")};
    job.memory_mib = memory_mib(cells, &job);
    return job;
}

// Returns SACCT_REASONS if there is none.
static sacct_reason_t reason_to_skip(const sacct_header_t *header, const sacct_cells_t *cells,
                                     const sacct_job_t *job)
{
    // sacct counts whole seconds, so a job may have run though its time is 0.
    bool has_run = elapsed_s(cells) > 0 ||
                   (elapsed_s(cells) == 0 && (has_state(cells, "COMPLETED") || has_state(cells, "FAILED")));
    bool has_started = !isnan(number(cells, COLUMN_START));
    if (has_state(cells, "RUNNING") || has_state(cells, "SUSPENDED") ||
        (header->has[COLUMN_END] && isnan(number(cells, COLUMN_END)) && (has_started || has_run)))
        return SACCT_UNFINISHED;
    if (!has_run || has_state(cells, "PENDING") || (header->has[COLUMN_START] && !has_started))
        return SACCT_NEVER_RAN;
    return isnan(job->submit_s) || job->cpus == 0 ? SACCT_MISSHAPEN : SACCT_REASONS;
}

static uint32_t keep_text(sacct_t *history, const char *text)
{
    if (sacct_is_unknown(text))
        return 0;
    size_t offset = history->texts.size;
    wire_put_raw(&history->texts, text, strlen(text) + 1);
    history->texts.failed |= history->texts.size > UINT32_MAX;
    return (uint32_t)offset;
}

static bool append(sacct_t *history, const sacct_job_t *job)
{
    if (history->count == SACCT_MAX_JOBS)
        return FAIL(history, "there are over %d jobs; give sacct a shorter time with -S and -E",
                    SACCT_MAX_JOBS);
    if (history->count == history->capacity) {
        size_t capacity = 2 * history->capacity + 256;
        sacct_job_t *jobs = reallocarray(history->jobs, capacity, sizeof *jobs);
        if (!jobs)
            return FAIL(history, "out of memory");
        history->jobs = jobs;
        history->capacity = capacity;
    }
    history->jobs[history->count++] = *job;
    return !history->texts.failed || FAIL(history, "out of memory");
}

static bool take_job(sacct_t *history, const sacct_header_t *header, const sacct_cells_t *cells, size_t line)
{
    const char *id = cells->texts[header->has[COLUMN_ID] ? COLUMN_ID : COLUMN_RAW_ID];
    if (strchr(id, '.')) {
        history->steps++;
        return true;
    }
    sacct_job_t job = describe(cells);
    sacct_reason_t reason = reason_to_skip(header, cells, &job);
    if (reason != SACCT_REASONS) {
        sacct_skip(&history->skipped[reason], id, line);
        return true;
    }
    job.line = (uint32_t)line;
    job.id = keep_text(history, id);
    job.partition = keep_text(history, cells->texts[COLUMN_PARTITION]);
    job.node_list = keep_text(history, cells->texts[COLUMN_NODE_LIST]);
    return append(history, &job);
}

static bool take_row(sacct_t *history, const sacct_row_t *row, sacct_header_t *header)
{
    if (row->is_blank)
        return true;
    sacct_cells_t cells;
    sacct_outcome_t outcome = sacct_cells_read(header, row, &cells, history->error, sizeof history->error);
    if (outcome == CELLS_READ)
        return take_job(history, header, &cells, row->line);
    if (is_header(row))
        return take_header(history, row, header);
    if (outcome == CELLS_MISSHAPEN)
        sacct_skip(&history->skipped[SACCT_MISSHAPEN], "", row->line);
    return outcome == CELLS_MISSHAPEN;
}

static bool take_rows(sacct_t *history, sacct_rows_t *rows)
{
    sacct_header_t header;
    const sacct_row_t *row = sacct_rows_header(rows, sacct_is_column);
    bool has_header = row, is_valid = row && take_header(history, row, &header);
    while (is_valid && (row = sacct_rows_next(rows)))
        is_valid = take_row(history, row, &header);
    const char *error = sacct_rows_error(rows, &history->error_line);
    if (error)
        return FAIL(history, "%s", error);
    if (!has_header)
        return FAIL(history, "found no header that names sacct's columns" REMEDY);
    history->error_line = row ? row->line : 0;
    return is_valid;
}

static int by_time(const void *left, const void *right)
{
    const sacct_job_t *a = left, *b = right;
    if (a->submit_s != b->submit_s)
        return a->submit_s < b->submit_s ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static int by_id(const void *left, const void *right, void *history)
{
    const sacct_job_t *a = left, *b = right;
    int order = strcmp(sacct_text(history, a->id), sacct_text(history, b->id));
    return order ? order : by_time(a, b);
}

// A job that ran across the end of a month is in both months' output. One that was requeued has the same id
// again, but another time.
static void drop_repeats(sacct_t *history)
{
    qsort_r(history->jobs, history->count, sizeof *history->jobs, by_id, history);
    size_t kept = 1;
    for (const sacct_job_t *job = history->jobs + 1; job < history->jobs + history->count; job++) {
        const sacct_job_t *last = &history->jobs[kept - 1];
        const char *id = sacct_text(history, job->id);
        if (*id && job->submit_s == last->submit_s && !strcmp(id, sacct_text(history, last->id)))
            sacct_skip(&history->skipped[SACCT_REPEATED], id, job->line);
        else
            history->jobs[kept++] = *job;
    }
    history->count = kept;
}

bool sacct_read(FILE *file, sacct_t *history)
{
    *history = (sacct_t){0};
    // No text is at 0, which stands for none.
    wire_put_u8(&history->texts, '\0');
    sacct_rows_t *rows = sacct_rows_open(file);
    bool is_valid = rows ? take_rows(history, rows) : FAIL(history, "out of memory");
    sacct_rows_close(rows);
    if (is_valid && history->count) {
        drop_repeats(history);
        qsort(history->jobs, history->count, sizeof *history->jobs, by_time);
    }
    wire_make_printable(history->error);
    return is_valid;
}

void sacct_free(sacct_t *history)
{
    free(history->jobs);
    wire_writer_free(&history->texts);
}
