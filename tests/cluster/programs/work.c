// SPDX-License-Identifier: MIT
// usage: work loop|pool [KEY=NUMBER...]
// Does the items 0 to n-1, as a loop or as a binary tree of packets. Every rank checks the totals and fails
// if one is wrong; the leader then prints "whole: N items", or "cancelled".
//
//   n=1000 rounds=1           items, and how often to do them all
//   sleep_us=0 burn_us=0      what an item costs
//   repeatable=1 single=1     flags
//   gather=1                  rank 0 gets each item as a result, and checks that it came once
//   bcast=BYTES               first a broadcast from the last rank
//   then=RANK                 it makes "held" and waits for "go"; a second one follows from that rank
//   ready=1                   in its first packet, each rank writes its pid to the file ready.RANK
//   kill=RANK after_us=0      that rank gets SIGKILL this long after its first `next` has returned; until
//                             that `next`, the others slow down, so that they leave it some work
//   poison=ITEM               kills whoever does it
//   cancel=ITEM               ends the work
//   quit=ITEM                 exit(0)
//   trace=1                   each item adds a byte to trace.RANK, and costs nothing once "hurry" exists
//   stuck=RANK                that rank's first item lasts until "go" exists, and the others' until it has
//                             begun
//   fast=RANK least=ITEMS     that rank's items cost a fiftieth; it states a least packet, and prints sizes
//   early=1                   the leader prints before dwm_finalize
//   files=1                   each rank writes own.RANK, and closes it just before dwm_finalize
#include <dwm.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BINS = 7
};

typedef struct {
    int64_t count, sum, least, most;
    int32_t bins[BINS];
    double halves, best;
} totals_t;

static const char VICTIM_BEGAN[] = "victim-began";

static char **arguments;
static int64_t n, sleep_us, burn_us, gather, poison, cancel, quit, trace, stuck;
static bool is_pool, awaits_victim;
static totals_t totals;
static int64_t *arrivals;

static int64_t option(const char *key, int64_t otherwise)
{
    for (char **word = arguments; *word; word++)
        if (strncmp(*word, key, strlen(key)) == 0 && (*word)[strlen(key)] == '=')
            return strtoll(*word + strlen(key) + 1, NULL, 10);
    return otherwise;
}

static void expect(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "work: rank %d: wrong %s\n", dwm_rank(), what);
    exit(3);
}

static int64_t cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void append_to(const char *name)
{
    FILE *file = fopen(name, "a");
    expect(file && fputc('.', file) != EOF && fclose(file) == 0, "folder");
}

static void note_first_packet(void)
{
    static bool noted;
    if (noted)
        return;
    noted = true;
    char name[32];
    snprintf(name, sizeof name, "ready.%d", dwm_rank());
    FILE *file = option("ready", 0) ? fopen(name, "w") : NULL;
    if (file) {
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
    if (option("kill", -1) == dwm_rank())
        append_to(VICTIM_BEGAN);
    timer_t timer;
    int64_t after_ns = option("after_us", 0) * 1000 + 1;
    if (option("kill", -1) == dwm_rank() &&
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer) == 0)
        timer_settime(timer, 0,
                      &(struct itimerspec){.it_value = {after_ns / 1000000000, after_ns % 1000000000}}, NULL);
}

static void count(totals_t *into, int64_t item)
{
    into->count++;
    into->sum += item * item;
    into->least = item < into->least ? item : into->least;
    into->most = item > into->most ? item : into->most;
    into->bins[item % BINS]++;
    into->halves += (double)item / 2;
    double score = (double)((item * 7919 + 13) % n);
    into->best = score < into->best ? score : into->best;
}

// To stop altogether could leave the victim without a packet of a pool.
static void dawdle(void)
{
    static int items;
    awaits_victim = access(VICTIM_BEGAN, F_OK) != 0;
    if (awaits_victim && ++items > 20)
        usleep(100000);
}

static void stick(void)
{
    if (dwm_rank() == stuck)
        append_to("is-stuck");
    while (access(dwm_rank() == stuck ? "go" : "is-stuck", F_OK) != 0)
        usleep(10000);
    stuck = -1;
}

static void leave_trace(void)
{
    char name[32];
    snprintf(name, sizeof name, "trace.%d", dwm_rank());
    append_to(name);
    if (access("hurry", F_OK) == 0)
        sleep_us = burn_us = trace = 0;
}

// Returns false to cancel.
static bool do_item(int64_t item)
{
    count(&totals, item);
    // Other ranks have no packet of a pool until the first has ended.
    if (stuck >= 0 && (item > 0 || !is_pool))
        stick();
    if (awaits_victim)
        dawdle();
    if (trace)
        leave_trace();
    if (sleep_us)
        usleep(sleep_us);
    for (int64_t end_us = burn_us ? cpu_us() + burn_us : 0; end_us && cpu_us() < end_us;)
        continue;
    if (item == poison)
        raise(SIGKILL);
    if (item == quit)
        exit(0);
    return item != cancel;
}

static void take_result(int rank, const void *data, size_t size, void *unused)
{
    int64_t item;
    expect(size == sizeof item && rank >= 0 && rank < dwm_size(), "result");
    memcpy(&item, data, sizeof item);
    arrivals[item]++;
}

#define DECLARE(kind, work)                                                                                  \
    dwm_##kind##_reduce(work, &totals.count, 1, DWM_INT64, DWM_SUM);                                         \
    dwm_##kind##_reduce(work, &totals.sum, 1, DWM_INT64, DWM_SUM);                                           \
    dwm_##kind##_reduce(work, &totals.least, 1, DWM_INT64, DWM_MIN);                                         \
    dwm_##kind##_reduce(work, &totals.most, 1, DWM_INT64, DWM_MAX);                                          \
    dwm_##kind##_reduce(work, totals.bins, BINS, DWM_INT32, DWM_SUM);                                        \
    dwm_##kind##_reduce(work, &totals.halves, 1, DWM_DOUBLE, DWM_SUM);                                       \
    dwm_##kind##_bound(work, &totals.best, DWM_MIN);                                                         \
    dwm_##kind##_gather(work, gather ? take_result : NULL, NULL)

static int run_loop(unsigned flags)
{
    dwm_loop_t *loop = dwm_loop_begin(0, n, flags);
    DECLARE(loop, loop);
    int64_t least = dwm_rank() == option("fast", -1) ? option("least", 0) : 0;
    if (least)
        dwm_loop_least(loop, least);
    bool goes_on = true;
    for (int64_t lo, hi; goes_on && dwm_loop_next(loop, &lo, &hi) > 0;) {
        note_first_packet();
        if (least)
            printf("packet %" PRId64 "\n", hi - lo);
        for (int64_t item = lo; goes_on && item < hi; item++) {
            if (gather)
                dwm_loop_result(loop, &item, sizeof item);
            goes_on = do_item(item);
        }
    }
    return dwm_loop_end(loop);
}

static int run_pool(unsigned flags)
{
    dwm_pool_t *pool = dwm_pool_begin(flags);
    DECLARE(pool, pool);
    if (dwm_rank() == 0 && n > 0)
        dwm_pool_put(pool, &(int64_t){0}, sizeof(int64_t), 0);
    const void *packet;
    bool goes_on = true;
    for (size_t size; goes_on && dwm_pool_next(pool, &packet, &size) > 0;) {
        note_first_packet();
        int64_t item = *(const int64_t *)packet;
        for (int64_t child = 2 * item + 1; child <= 2 * item + 2 && child < n; child++)
            dwm_pool_put(pool, &child, sizeof child, 0);
        if (gather)
            dwm_pool_result(pool, &item, sizeof item);
        goes_on = do_item(item);
    }
    return dwm_pool_end(pool);
}

static void check_totals(void)
{
    totals_t right = {.least = INT64_MAX, .most = INT64_MIN, .best = (double)n};
    for (int64_t item = 0; item < n; item++) {
        count(&right, item);
        expect(!gather || dwm_rank() != 0 || arrivals[item] == 1, "number of results for an item");
    }
    expect(totals.count == right.count, "count");
    expect(totals.sum == right.sum && totals.halves == right.halves, "sum");
    expect(totals.least == right.least && totals.most == right.most, "minimum or maximum");
    expect(memcmp(totals.bins, right.bins, sizeof right.bins) == 0, "array");
    expect(totals.best == right.best, "bound");
}

static void broadcast(size_t size, int root)
{
    uint8_t *data = calloc(1, size);
    for (size_t i = 0; dwm_rank() == root && i < size; i++)
        data[i] = i % 251;
    dwm_bcast(data, size, root);
    for (size_t i = 0; i < size; i++)
        expect(data[i] == i % 251, "broadcast");
    free(data);
}

static void hold_broadcast(void)
{
    fclose(fopen("held", "w"));
    while (access("go", F_OK) != 0)
        usleep(20000);
}

// Its line stays in the buffer until the file is closed.
static FILE *begin_own_file(void)
{
    char name[32];
    snprintf(name, sizeof name, "own.%d", dwm_rank());
    FILE *file = fopen(name, "w");
    expect(file, "file");
    fprintf(file, "rank %d\n", dwm_rank());
    return file;
}

static void print_outcome(int status)
{
    if (dwm_rank() == dwm_leader() && status == 0)
        printf("whole: %" PRId64 " items\n", totals.count);
    else if (dwm_rank() == dwm_leader())
        puts("cancelled");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    arguments = argv;
    is_pool = strcmp(argv[1], "pool") == 0;
    n = option("n", 1000);
    sleep_us = option("sleep_us", 0);
    burn_us = option("burn_us", 0);
    gather = option("gather", 0);
    poison = option("poison", -1);
    cancel = option("cancel", -1);
    quit = option("quit", -1);
    unsigned flags = (option("repeatable", 0) ? DWM_REPEATABLE : 0) | (option("single", 0) ? DWM_SINGLE : 0);
    trace = option("trace", 0);
    stuck = option("stuck", -1);
    awaits_victim = option("kill", -1) >= 0;
    // No rank leaves dwm_init before all have come to it.
    if (awaits_victim)
        unlink(VICTIM_BEGAN);

    dwm_init();
    FILE *own_file = option("files", 0) ? begin_own_file() : NULL;
    if (dwm_rank() == option("fast", -1)) {
        sleep_us /= 50;
        burn_us /= 50;
    }
    size_t bcast_bytes = option("bcast", 0);
    int second_root = option("then", -1);
    if (second_root >= 0 && dwm_rank() == dwm_size() - 1)
        hold_broadcast();
    if (bcast_bytes > 0)
        broadcast(bcast_bytes, dwm_size() - 1);
    if (second_root >= 0)
        broadcast(bcast_bytes, second_root);
    int status = 0;
    for (int64_t round = option("rounds", 1); round > 0; round--) {
        totals.best = (double)n;
        arrivals = calloc(gather ? n + 1 : 1, sizeof *arrivals);
        status = is_pool ? run_pool(flags) : run_loop(flags);
        expect(status == (cancel < 0 ? 0 : DWM_CANCELLED), "status");
        if (status == 0)
            check_totals();
        free(arrivals);
    }
    if (option("early", 0))
        print_outcome(status);
    if (own_file)
        fclose(own_file);
    dwm_finalize();
    if (!option("early", 0))
        print_outcome(status);
    return 0;
}
