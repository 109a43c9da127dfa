// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/sacct_columns.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_ALIGNING_STEPS = 4096 // for one row; a real one takes a few dozen
};

typedef enum {
    TEXT,
    TIME,
    DURATION,
    LIMIT,
    COUNT,
    MEMORY,
    TRES,
} kind_t;

static const char *const EXPECTED[] = {
    [TIME] = "a time such as 2024-05-31T13:00:00; use sacct's own output, with SLURM_TIME_FORMAT unset",
    [DURATION] = "a length of time such as 02:30:00 or 1-12:00:00",
    [LIMIT] = "minutes, or a length of time such as 02:30:00 or 1-12:00:00",
    [COUNT] = "a whole number such as 1024",
    [MEMORY] = "a size such as 4000M or 16G",
    [TRES] = "a list such as cpu=4,mem=16G,node=1",
};

// Messages use a column's first name.
static const struct {
    const char *names;
    kind_t kind;
} COLUMNS[COLUMN_OTHER] = {
    [COLUMN_ID] = {"JobID", TEXT},
    [COLUMN_RAW_ID] = {"JobIDRaw", TEXT},
    [COLUMN_STATE] = {"State", TEXT},
    [COLUMN_PARTITION] = {"Partition", TEXT},
    [COLUMN_NODE_LIST] = {"NodeList", TEXT},
    [COLUMN_SUBMIT] = {"Submit SubmitTime", TIME},
    [COLUMN_ELIGIBLE] = {"Eligible EligibleTime", TIME},
    [COLUMN_START] = {"Start StartTime", TIME},
    [COLUMN_END] = {"End EndTime", TIME},
    [COLUMN_ELAPSED] = {"Elapsed", DURATION},
    [COLUMN_RAW_ELAPSED] = {"ElapsedRaw", COUNT},
    [COLUMN_SUSPENDED] = {"Suspended", DURATION},
    [COLUMN_LIMIT] = {"Timelimit", LIMIT},
    [COLUMN_RAW_LIMIT] = {"TimelimitRaw", COUNT},
    [COLUMN_CPUS] = {"NCPUS AllocCPUS", COUNT},
    [COLUMN_ASKED_CPUS] = {"ReqCPUS", COUNT},
    [COLUMN_NODES] = {"NNodes AllocNodes", COUNT},
    [COLUMN_ASKED_NODES] = {"ReqNodes", COUNT},
    [COLUMN_MEMORY] = {"ReqMem", MEMORY},
    [COLUMN_TRES] = {"AllocTRES", TRES},
    [COLUMN_ASKED_TRES] = {"ReqTRES", TRES},
    [COLUMN_FREE_TEXT] = {"JobName Comment AdminComment SystemComment Constraints Container Extra Licenses "
                          "StdErr StdIn StdOut SubmitLine WCKey WorkDir",
                          TEXT},
};

// Only letters and digits count, in either case, so that "job_id" and "# JobID" are JobID.
static bool is_named(const char *field, const char *name, size_t length)
{
    for (; *field; field++) {
        if (!isalnum((uint8_t)*field))
            continue;
        if (length-- == 0 || tolower((uint8_t)*field) != tolower((uint8_t)*name++))
            return false;
    }
    return length == 0;
}

static sacct_column_t column_named(const char *field)
{
    for (sacct_column_t column = 0; column < COLUMN_OTHER; column++) {
        for (const char *name = COLUMNS[column].names; *name; name += strspn(name, " ")) {
            size_t length = strcspn(name, " ");
            if (is_named(field, name, length))
                return column;
            name += length;
        }
    }
    return COLUMN_OTHER;
}

bool sacct_is_column(const char *name)
{
    return column_named(name) != COLUMN_OTHER;
}

void sacct_header_read(const sacct_row_t *row, sacct_header_t *header)
{
    *header = (sacct_header_t){.count = row->count};
    for (size_t i = 0; i < row->count; i++) {
        sacct_column_t column = column_named(row->fields[i]);
        if (column < COLUMN_FREE_TEXT && header->has[column])
            column = COLUMN_OTHER;
        if (column != COLUMN_OTHER)
            header->has[column] = true;
        header->columns[i] = column;
        if (*row->fields[i])
            header->named = i + 1;
    }
}

static bool read_cell(sacct_column_t column, const char *text, sacct_cells_t *cells)
{
    if (column >= COLUMN_FREE_TEXT)
        return true;
    cells->texts[column] = text;
    switch (COLUMNS[column].kind) {
    case TIME:
        return sacct_parse_time(text, &cells->values[column].number);
    case DURATION:
        return sacct_parse_duration(text, &cells->values[column].number);
    case LIMIT:
        return sacct_parse_limit(text, &cells->values[column].number);
    case COUNT:
        return sacct_parse_count(text, &cells->values[column].number);
    case MEMORY:
        return sacct_parse_memory(text, &cells->values[column].memory);
    case TRES:
        return sacct_parse_tres(text, &cells->values[column].tres);
    default:
        return true;
    }
}

// sacct does not mark a separator inside a job's name or constraints, so such a row has too many fields. This
// tries each way of giving the surplus to the columns of free text.
typedef struct {
    const sacct_header_t *header;
    const sacct_row_t *row;
    size_t fields;
    sacct_cells_t trial, *found;
    bool has_found, is_ambiguous;
    int steps;
} aligning_t;

static void align(aligning_t *aligning, size_t position, size_t field)
{
    const sacct_header_t *header = aligning->header;
    for (; position < header->named && header->columns[position] != COLUMN_FREE_TEXT; position++)
        if (!read_cell(header->columns[position], aligning->row->fields[field++], &aligning->trial))
            return;
    if (position < header->named) {
        size_t last = aligning->fields - (header->named - position - 1);
        for (size_t next = field + 1; next <= last && !aligning->is_ambiguous; next++) {
            aligning->is_ambiguous = ++aligning->steps > MAX_ALIGNING_STEPS;
            align(aligning, position + 1, next);
        }
    } else if (field == aligning->fields) {
        for (sacct_column_t column = 0; aligning->has_found && column < COLUMN_FREE_TEXT; column++)
            aligning->is_ambiguous |=
                strcmp(aligning->found->texts[column], aligning->trial.texts[column]) != 0;
        *aligning->found = aligning->trial;
        aligning->has_found = true;
    }
}

sacct_outcome_t sacct_cells_read(const sacct_header_t *header, const sacct_row_t *row, sacct_cells_t *cells,
                                 char *error, size_t size)
{
    for (sacct_column_t column = 0; column < COLUMN_FREE_TEXT; column++)
        read_cell(column, "", cells);
    if (row->count < header->named)
        return CELLS_MISSHAPEN;
    if (row->count > header->count && header->has[COLUMN_FREE_TEXT]) {
        aligning_t aligning = {.header = header,
                               .row = row,
                               .fields = row->count - (header->count - header->named),
                               .trial = *cells,
                               .found = cells};
        align(&aligning, 0, 0);
        return aligning.has_found && !aligning.is_ambiguous ? CELLS_READ : CELLS_MISSHAPEN;
    }
    for (size_t i = header->count; i < row->count; i++)
        if (*row->fields[i])
            return CELLS_MISSHAPEN;
    for (size_t i = 0; i < header->named; i++) {
        sacct_column_t column = header->columns[i];
        if (read_cell(column, row->fields[i], cells))
            continue;
        const char *names = COLUMNS[column].names;
        snprintf(error, size, "%.*s is \"%.80s\", but should be %s", (int)strcspn(names, " "), names,
                 row->fields[i], EXPECTED[COLUMNS[column].kind]);
        return CELLS_INVALID;
    }
    return CELLS_READ;
}
