// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/elastic/resized.h"

#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "wire/shrunk.h"

typedef struct {
    uint32_t old_count, count;
    bool *is_kept; // by the place in the old list
    FILE *out;
} change_t;

typedef struct {
    uint64_t old, now;
} totals_t;

// Slurm keeps a job's nodes in their order.
static change_t compare(const resized_t *job, FILE *out)
{
    change_t change = {.is_kept = sdwm_need(calloc(strlen(job->old_nodes), sizeof(bool))), .out = out};
    const char *kept = job->nodes + 1;
    for (const char *name = job->old_nodes + 1; *name; change.old_count++) {
        size_t size = strcspn(name, ",") + 1;
        if (!strncmp(name, kept, size)) {
            change.is_kept[change.old_count] = true;
            change.count++;
            kept += size;
        }
        name += size;
    }
    return change;
}

// Reads a value for each node, such as "2(x3),1". Returns NULL unless it has so many.
static uint32_t *read_counts(const char *text, uint32_t nodes)
{
    uint32_t *counts = sdwm_need(calloc(nodes, sizeof *counts)), found = 0;
    for (char *end; text; text = *end == ',' ? end + 1 : NULL) {
        unsigned long value = strtoul(text, &end, 10), repeats = 1;
        if (!strncmp(end, "(x", 2)) {
            repeats = strtoul(end + 2, &end, 10);
            end += *end == ')';
        }
        if (value == 0 || repeats > nodes - found)
            break;
        while (repeats-- > 0)
            counts[found++] = value;
    }
    if (found == nodes && !text)
        return counts;
    free(counts);
    return NULL;
}

// Gives the sums, or zeros if the variable is not such a list.
static totals_t print_counts(const change_t *change, const char *name)
{
    totals_t totals = {0};
    uint32_t *counts = read_counts(getenv(name), change->old_count), kept = 0;
    if (!counts)
        return totals;
    for (uint32_t i = 0; i < change->old_count; i++) {
        totals.old += counts[i];
        if (change->is_kept[i])
            totals.now += counts[kept++] = counts[i];
    }
    fprintf(change->out, "%s=", name);
    for (uint32_t first = 0, next = 0; first < kept; first = next) {
        while (next < kept && counts[next] == counts[first])
            next++;
        fprintf(change->out, "%s%u", first ? "," : "", counts[first]);
        if (next - first > 1)
            fprintf(change->out, "(x%u)", next - first);
    }
    fputc('\n', change->out);
    free(counts);
    return totals;
}

static void print_total(const change_t *change, const char *name, totals_t totals)
{
    const char *value = getenv(name);
    if (value && totals.old > 0 && strtoull(value, NULL, 10) == totals.old)
        fprintf(change->out, "%s=%llu\n", name, (unsigned long long)totals.now);
}

// A step inherits the job's --gpus unless it is told fewer. The value may begin with their type.
static void print_gpus(const resized_t *job, FILE *out)
{
    const char *value = getenv("SLURM_GPUS"), *colon = value ? strrchr(value, ':') : NULL;
    const char *count = colon ? colon + 1 : value;
    if (value && !strchr(value, ',') && job->gpus > 0 && strtoul(count, NULL, 10) > job->gpus)
        fprintf(out, "SLURM_GPUS=%.*s%u\n", (int)(count - value), value, job->gpus);
}

void resized_print(const resized_t *job, FILE *out)
{
    change_t change = compare(job, out);
    if (change.count > 0 && change.count < change.old_count) {
        const char *old = getenv("SLURM_JOB_NODELIST"), *short_form = getenv("SLURM_NODELIST");
        fprintf(out, WIRE_SHRUNK_ENV "=%u\nSLURM_JOB_NODELIST=%s\n", job->job, job->hostlist);
        if (old && short_form && !strcmp(old, short_form))
            fprintf(out, "SLURM_NODELIST=%s\n", job->hostlist);
        totals_t nodes = {change.old_count, change.count};
        print_total(&change, "SLURM_JOB_NUM_NODES", nodes);
        print_total(&change, "SLURM_NNODES", nodes);
        print_counts(&change, "SLURM_JOB_CPUS_PER_NODE");
        totals_t tasks = print_counts(&change, "SLURM_TASKS_PER_NODE");
        print_total(&change, "SLURM_NTASKS", tasks);
        print_total(&change, "SLURM_NPROCS", tasks);
        print_gpus(job, out);
    }
    free(change.is_kept);
}
