// SPDX-License-Identifier: MIT
// Each column says whether a row gives it a reason to be shown, and how to fill its cells.
#include "report/table.h"

#include <math.h>
#include <string.h>

#include "report/resources.h"

static const double LEAST_RUNNABLE_S = 0.1;

enum {
    BAR_WIDTH = 10,
    MAX_NAME_WIDTH = 32,
    CELL_BYTES = 48,
};

// A change of load by fewer CPUs than this is noise.
static const double LEAST_LOAD_CHANGE = 0.3;
// Any program reads about so much, in libraries and settings.
static const double LEAST_IO_BYTES = 16 << 20;

typedef struct {
    const report_t *report;
    const report_summary_t *summary;
    double most_items, busy_tasks;
} table_t;

// Writes the cell, and returns whether it is worth a column.
typedef bool cell_f(const table_t *table, const report_node_t *row, char cell[CELL_BYTES]);

static bool figure(char cell[CELL_BYTES], double value, int decimals, const char *unit)
{
    snprintf(cell, CELL_BYTES, isfinite(value) ? "%.*f%s" : "?", decimals, value, unit);
    return isfinite(value);
}

static bool tasks(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    return figure(cell, row->tasks, 0, "");
}

static bool speed(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    figure(cell, 100 * row->speed / table->summary->reference, 0, "%");
    return true;
}

static bool load(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    figure(cell, row->load, 1, "");
    return true;
}

static bool usable(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    figure(cell, 100 * row->usable / table->summary->reference, 0, "%");
    return true;
}

static bool work(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    char share[CELL_BYTES];
    figure(share, 100.0 * row->items / table->summary->items, 0, "%");
    snprintf(cell, CELL_BYTES, "%-*.*s %5s", BAR_WIDTH,
             (int)lround(BAR_WIDTH * (row->items / table->most_items)), "##########", share);
    return true;
}

static bool idle(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    figure(cell, 100 * row->idle, 1, "%");
    return true;
}

static bool yielded(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    bool is_shared = figure(cell, row->yielded_s, 1, " s");
    if (!is_shared)
        *cell = '\0';
    return is_shared;
}

static double busy_tasks(const report_node_t *row)
{
    return row->tasks * (1 - row->idle);
}

static bool time_share(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    return figure(cell, 100 * busy_tasks(row) / table->busy_tasks, 0, "%");
}

static bool mean_load(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    figure(cell, row->used->mean_load, 1, "");
    return fabs(row->used->mean_load - row->load) >= LEAST_LOAD_CHANGE;
}

static bool cpu(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    return figure(cell, 100 * report_cpu_share(table->report, row->used), 0, "%");
}

static bool cpu_wait(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    // A node that has run next to nothing may have spent most of that waiting.
    bool is_idle = row->used->cpu_s + row->used->cpu_wait_s < LEAST_RUNNABLE_S;
    return figure(cell, is_idle ? 0 : 100 * report_cpu_wait_share(row->used), 0, "%");
}

static bool memory(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    snprintf(cell, CELL_BYTES, "%s", report_bytes(row->used->max_rss_bytes).text);
    return isfinite(row->used->max_rss_bytes);
}

static bool io(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    double bytes = row->used->read_bytes + row->used->written_bytes;
    snprintf(cell, CELL_BYTES, "%s", report_bytes(bytes).text);
    return bytes >= LEAST_IO_BYTES;
}

static bool gpu(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    return figure(cell, 100 * row->used->gpu_use, 0, "%");
}

static bool mpi(const table_t *table, const report_node_t *row, char cell[CELL_BYTES])
{
    return figure(cell, 100 * row->used->mpi_wait, 0, "%") || row->used->ranks > 0;
}

typedef enum {
    ALWAYS,
    WITH_ITEMS,
    WITHOUT_ITEMS, // a line has no room for both kinds
} column_kind_t;

static const struct {
    const char *title;
    int width;
    column_kind_t kind;
    cell_f *fill;
    bool is_of_node; // it holds even where the job had no task
} COLUMNS[] = {
    {"tasks", 6, ALWAYS, tasks, true},
    {"speed", 6, ALWAYS, speed, true},
    {"load", 5, ALWAYS, load, true},
    {"usable", 7, ALWAYS, usable, true},
    {"work            ", 17, WITH_ITEMS, work, false},
    {"idle", 7, WITH_ITEMS, idle, false},
    {"time", 5, WITH_ITEMS, time_share, false},
    {"mean load", 10, ALWAYS, mean_load, false},
    {"CPU", 5, WITHOUT_ITEMS, cpu, false},
    {"CPU wait", 9, WITHOUT_ITEMS, cpu_wait, false},
    {"memory", 8, WITHOUT_ITEMS, memory, false},
    {"I/O", 8, WITHOUT_ITEMS, io, false},
    {"GPU", 5, ALWAYS, gpu, false},
    {"in MPI", 7, WITHOUT_ITEMS, mpi, false},
    {"yielded", 10, ALWAYS, yielded, true},
};

enum {
    COLUMN_COUNT = sizeof COLUMNS / sizeof *COLUMNS
};

// A hostlist that is too wide ends after a whole name or range, and with its count.
static void put_row_name(const report_row_t *row, int width, FILE *out)
{
    const char *name = row->total.name;
    char ending[MAX_NAME_WIDTH] = "", text[2 * MAX_NAME_WIDTH];
    int length = strlen(name);
    if (length > width) {
        snprintf(ending, sizeof ending, row->count > 1 ? "... (%zu nodes)" : "...", row->count);
        length = width - strlen(ending);
        const char *comma = memrchr(name, ',', length);
        length = comma ? comma + 1 - name : length;
    }
    int used = snprintf(text, sizeof text, "%.*s%s", length, name, ending);
    report_put_text(text, out);
    fprintf(out, "%*s", width - used, "");
}

static void put_cells(const table_t *table, const report_node_t *row, const bool is_shown[COLUMN_COUNT],
                      FILE *out)
{
    int blanks = 0; // none is written at a line's end
    for (int column = 0; column < COLUMN_COUNT; column++) {
        char cell[CELL_BYTES] = "";
        if (!is_shown[column])
            continue;
        if (row->tasks > 0 || COLUMNS[column].is_of_node)
            COLUMNS[column].fill(table, row, cell);
        blanks += COLUMNS[column].width + 1;
        if (!*cell)
            continue;
        fprintf(out, " %*s", blanks - 1, cell);
        blanks = 0;
    }
    fputc('\n', out);
}

void report_print_table(const report_t *report, const report_summary_t *summary, const report_row_t *rows,
                        int count, FILE *out)
{
    table_t table = {report, summary, .most_items = 1};
    int width = strlen("node");
    for (int i = 0; i < count; i++) {
        width = fmin(fmax(width, strlen(rows[i].total.name)), MAX_NAME_WIDTH);
        table.most_items = fmax(table.most_items, rows[i].total.items);
        table.busy_tasks += fmax(0, busy_tasks(&rows[i].total));
    }
    bool is_shown[COLUMN_COUNT] = {0};
    column_kind_t left_out = summary->items > 0 ? WITHOUT_ITEMS : WITH_ITEMS;
    fprintf(out, "dwm:   %-*s", width, "node");
    for (int column = 0; column < COLUMN_COUNT; column++) {
        char cell[CELL_BYTES];
        for (int i = 0; i < count && COLUMNS[column].kind != left_out; i++)
            is_shown[column] |= COLUMNS[column].fill(&table, &rows[i].total, cell);
        if (is_shown[column])
            fprintf(out, " %*s", COLUMNS[column].width, COLUMNS[column].title);
    }
    fputc('\n', out);
    for (int i = 0; i < count; i++) {
        fputs("dwm:   ", out);
        put_row_name(&rows[i], width, out);
        put_cells(&table, &rows[i].total, is_shown, out);
    }
}
