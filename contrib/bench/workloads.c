// SPDX-License-Identifier: GPL-2.0-or-later
// One case of contrib/bench/workloads: replays a log on made-up speeds, with the reader and the simulator of
// sdwm replay. For each scheduler it prints the mean turnaround of all jobs, and then that of each class.
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "conf/conf.h"
#include "replay/replay.h"
#include "sdwm/admin/sacct.h"

static const char USAGE[] = "usage: workloads-driver FILE COUNTxCPUS[,...] large-fast|large-slow|mixed LOAD "
                            "OWNED_SHARE RUNS stock|weight|default|POLICY...";

static const double SLOWEST = 0.7, FASTEST = 1.4;
static const double SCATTER = 0.02; // of the speeds within a generation, either way
static const double OWNER_BUSY_S = 8 * 3600, OWNER_AWAY_S = 16 * 3600;

typedef struct {
    const char *layout;
    double load, owned_share;
    sacct_t history;
    replay_job_t *jobs;
    replay_node_t nodes[REPLAY_MAX_NODES];
    uint32_t weights[REPLAY_MAX_NODES]; // as an admin would set them: by generation, the fastest first
    size_t node_count;
} case_t;

static void *need(void *pointer)
{
    if (!pointer)
        err(1, "cannot allocate memory");
    return pointer;
}

static void read_log(case_t *c, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        err(1, "%s", path);
    if (!sacct_read(file, &c->history))
        errx(1, "%s:%zu: %s", path, c->history.error_line, c->history.error);
    fclose(file);
    if (c->history.count < 2 || c->history.jobs[0].submit_s == c->history.jobs[c->history.count - 1].submit_s)
        errx(1, "%s: the jobs span no time", path);
    c->jobs = need(calloc(c->history.count, sizeof *c->jobs));
}

static void read_nodes(case_t *c, char *text)
{
    for (char *group; (group = strsep(&text, ","));) {
        char *end;
        unsigned long count = strtoul(group, &end, 10), cpus = *end == 'x' ? strtoul(end + 1, &end, 10) : 0;
        if (*end || !count || !cpus || cpus > UINT16_MAX || count > REPLAY_MAX_NODES - c->node_count)
            errx(2, "%s is not a count of nodes and their CPUs, such as 48x12", group);
        while (count--)
            c->nodes[c->node_count++] = (replay_node_t){.name = "node", .cpus = cpus, .partitions = 1};
    }
}

static int by_size(const void *left, const void *right)
{
    return ((const replay_node_t *)left)->cpus - ((const replay_node_t *)right)->cpus;
}

static int by_size_falling(const void *left, const void *right)
{
    return -by_size(left, right);
}

// Unless they are mixed, the nodes are listed as they were bought: the slowest first.
static void lay_out(case_t *c)
{
    bool is_mixed = !strcmp(c->layout, "mixed"), large_is_slow = !strcmp(c->layout, "large-slow");
    if (!is_mixed && !large_is_slow && strcmp(c->layout, "large-fast") != 0)
        errx(2, "%s", USAGE);
    if (!is_mixed)
        qsort(c->nodes, c->node_count, sizeof *c->nodes, large_is_slow ? by_size_falling : by_size);
    int generations = large_is_slow ? 3 : 4;
    for (size_t i = 0; i < c->node_count; i++) {
        int generation = is_mixed ? (int)(generations * drand48()) : (int)(generations * i / c->node_count);
        c->nodes[i].speed = SLOWEST * pow(FASTEST / SLOWEST, generation / (generations - 1.0)) *
                            (1 + SCATTER * (2 * drand48() - 1));
        c->weights[i] = generations - generation;
    }
}

// Stretches the times of submission until the jobs' work is the wanted share of what the nodes could do.
static void make_jobs(case_t *c)
{
    const sacct_job_t *past = c->history.jobs;
    size_t count = c->history.count;
    double work_s = 0, capacity = 0;
    for (size_t i = 0; i < count; i++)
        work_s += past[i].elapsed_s * past[i].cpus;
    for (size_t i = 0; i < c->node_count; i++)
        capacity += c->nodes[i].speed * c->nodes[i].cpus;
    double stretch = work_s / (c->load * capacity) / (past[count - 1].submit_s - past[0].submit_s);
    for (size_t i = 0; i < count; i++)
        c->jobs[i] = (replay_job_t){.submit_s = (past[i].submit_s - past[0].submit_s) * stretch,
                                    .work_s = past[i].elapsed_s,
                                    .limit_s = past[i].limit_s ? past[i].limit_s : INFINITY,
                                    .partitions = 1,
                                    .nodes = MAX(past[i].nodes, 1),
                                    .cpus = MAX(past[i].cpus, MAX(past[i].nodes, 1))};
}

// An owner comes and goes at random, and has a thread for each CPU.
static void add_owner(replay_node_t *node, double span_s)
{
    replay_load_t *loads = NULL;
    size_t count = 0;
    for (double at_s = 0; at_s < span_s; count += 2) {
        loads = need(reallocarray(loads, count + 2, sizeof *loads));
        at_s -= OWNER_AWAY_S * log(1 - drand48());
        loads[count] = (replay_load_t){at_s, node->cpus};
        at_s -= OWNER_BUSY_S * log(1 - drand48());
        loads[count + 1] = (replay_load_t){at_s, 0};
    }
    node->loads = loads;
    node->load_count = count;
}

static void draw(case_t *c, long seed)
{
    for (size_t i = 0; i < c->node_count; i++) {
        free((void *)c->nodes[i].loads);
        c->nodes[i].loads = NULL;
        c->nodes[i].load_count = 0;
    }
    srand48(seed);
    lay_out(c);
    make_jobs(c);
    for (size_t i = 0; i < c->node_count; i++)
        if (drand48() < c->owned_share)
            add_owner(&c->nodes[i], 2 * c->jobs[c->history.count - 1].submit_s);
}

static place_policy_t policy_of(const char *scheduler)
{
    if (!strcmp(scheduler, "stock") || !strcmp(scheduler, "weight"))
        return PLACE_OFF;
    for (place_policy_t policy = 0; policy < PLACE_POLICY_COUNT; policy++)
        if (!strcmp(scheduler, place_policy_name(policy)))
            return policy;
    if (strcmp(scheduler, "default") != 0)
        errx(2, "%s", USAGE);
    conf_t conf;
    conf_init(&conf, NULL);
    place_policy_t policy = conf.default_policy;
    conf_free(&conf);
    return policy;
}

static void print_means(case_t *c, const char *scheduler, long runs)
{
    double all_s = 0, classes_s[REPLAY_CLASS_COUNT] = {0};
    size_t short_passes = 0;
    for (long run = 1; run <= runs; run++) {
        draw(c, run);
        for (size_t i = 0; i < c->node_count; i++)
            c->nodes[i].weight = !strcmp(scheduler, "weight") ? c->weights[i] : 1;
        replay_cluster_t cluster = {.nodes = c->nodes, .node_count = c->node_count};
        replay_result_t result;
        if (!replay_run(&cluster, c->jobs, c->history.count, policy_of(scheduler), &result, NULL))
            err(1, "cannot replay the jobs");
        if (result.unfit)
            errx(1, "the nodes cannot hold %zu of the jobs", result.unfit);
        all_s += result.all.turnaround_s / runs;
        for (int i = 0; i < REPLAY_CLASS_COUNT; i++)
            classes_s[i] += result.classes[i].turnaround_s / runs;
        short_passes += result.short_passes;
    }
    if (short_passes)
        warnx("%s: %zu passes of backfill were cut short", scheduler, short_passes);
    printf("%s %.1f", scheduler, all_s);
    for (int i = 0; i < REPLAY_CLASS_COUNT; i++)
        printf(" %.1f", classes_s[i]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    static case_t c;
    if (argc < 8)
        errx(2, "%s", USAGE);
    c.layout = argv[3];
    c.load = strtod(argv[4], NULL);
    c.owned_share = strtod(argv[5], NULL);
    long runs = strtol(argv[6], NULL, 10);
    if (!(c.load > 0) || runs < 1)
        errx(2, "%s", USAGE);
    read_log(&c, argv[1]);
    read_nodes(&c, argv[2]);
    for (int i = 7; i < argc; i++)
        print_means(&c, argv[i], runs);
    return 0;
}
