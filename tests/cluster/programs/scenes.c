// SPDX-License-Identifier: MIT
// usage: scenes NAME
// Small uses and misuses of libdwm, one function each. Rank 0 prints what the test looks at.
#include <dwm.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

static char big[DWM_PACKET_MAX + 1];

#define SAY(...) (dwm_rank() == 0 ? printf(__VA_ARGS__) : 0)

static double peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static void priorities(void)
{
    static const int order[] = {2, -5, 9, 0, 7};
    dwm_pool_t *pool = dwm_pool_begin(0);
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        dwm_pool_put(pool, &order[i], sizeof order[i], order[i]);
    const void *packet;
    for (size_t size; dwm_pool_next(pool, &packet, &size) > 0;)
        SAY("%d ", *(const int *)packet);
    dwm_pool_end(pool);
}

static void largest_packet(void)
{
    int64_t largest;
    dwm_loop_t *loop = dwm_loop_begin(0, 12800, 0);
    dwm_loop_reduce(loop, &largest, 1, DWM_INT64, DWM_MAX);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        largest = hi - lo > largest ? hi - lo : largest;
    dwm_loop_end(loop);
    SAY("%" PRId64 "\n", largest);
}

// Each rank seeds an empty packet and one of the largest size.
static void sizes(void)
{
    int64_t seen[2];
    dwm_pool_t *pool = dwm_pool_begin(0);
    dwm_pool_reduce(pool, seen, 2, DWM_INT64, DWM_SUM);
    big[DWM_PACKET_MAX - 1] = 1;
    dwm_pool_put(pool, NULL, 0, 0);
    dwm_pool_put(pool, big, DWM_PACKET_MAX, 0);
    const void *packet;
    for (size_t size; dwm_pool_next(pool, &packet, &size) > 0;)
        seen[size > 0] += size == 0 || ((const char *)packet)[DWM_PACKET_MAX - 1];
    dwm_pool_end(pool);
    SAY("%" PRId64 " empty, %" PRId64 " full\n", seen[0], seen[1]);
}

// Rank 0 seeds 256 MiB, much faster than the others take it.
static void producer(void)
{
    int64_t count;
    dwm_pool_t *pool = dwm_pool_begin(0);
    dwm_pool_reduce(pool, &count, 1, DWM_INT64, DWM_SUM);
    for (int i = 0; dwm_rank() == 0 && i < 4096; i++)
        dwm_pool_put(pool, big, 64 << 10, 0);
    const void *packet;
    for (size_t size; dwm_pool_next(pool, &packet, &size) > 0; count++)
        usleep(200);
    dwm_pool_end(pool);
    SAY("%" PRId64 " %.0f\n", count, peak_mib());
}

static void count_slowly(int rank, const void *data, size_t size, void *bytes)
{
    *(int64_t *)bytes += (int64_t)size;
    usleep(2000);
}

// The brokers' peak memory is for the test to read, so this waits for the file "seen".
static void gush(void)
{
    int64_t bytes = 0;
    dwm_loop_t *loop = dwm_loop_begin(0, 256, DWM_SINGLE);
    dwm_loop_gather(loop, count_slowly, &bytes);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        dwm_loop_result(loop, big, DWM_RESULT_MAX);
    dwm_loop_end(loop);
    SAY("%" PRId64 " MiB\n", bytes >> 20);
    fflush(stdout);
    while (access("seen", F_OK) != 0)
        usleep(20000);
}

// Item 0 finds the best value. Item 1, on another rank, can end only once that has arrived.
static void bound(void)
{
    double best = 0;
    dwm_loop_t *loop = dwm_loop_begin(0, 2, DWM_SINGLE);
    dwm_loop_bound(loop, &best, DWM_MAX);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;) {
        if (lo == 0)
            best = 42;
        while (best < 42 && dwm_progress() == 0)
            usleep(1000);
    }
    dwm_loop_end(loop);
    SAY("%g\n", best);
}

static void extremes(void)
{
    static const int64_t bounds[][2] = {
        {5, 5}, {9, 2}, {-3, 3}, {INT64_MAX - 4, INT64_MAX}, {INT64_MIN, INT64_MIN + 2}, {1, INT64_MAX}};
    for (size_t i = 0; i < sizeof bounds / sizeof *bounds; i++) {
        int64_t items;
        dwm_loop_t *loop = dwm_loop_begin(bounds[i][0], bounds[i][1], DWM_REPEATABLE);
        dwm_loop_reduce(loop, &items, 1, DWM_INT64, DWM_SUM);
        for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
            items += hi - lo;
        dwm_loop_end(loop);
        SAY("%" PRId64 " ", items);
    }
}

static void long_array(void)
{
    enum {
        LENGTH = 1 << 20
    };
    static double cells[LENGTH];
    dwm_loop_t *loop = dwm_loop_begin(0, LENGTH, DWM_REPEATABLE);
    dwm_loop_reduce(loop, cells, LENGTH, DWM_DOUBLE, DWM_MAX);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t i = lo; i < hi; i++)
            cells[i] = (double)-i;
    dwm_loop_end(loop);
    int right = 0;
    for (int i = 0; i < LENGTH; i++)
        right += cells[i] == -i;
    SAY("%d\n", right);
}

static void returned_error(void)
{
    dwm_return_errors(1);
    int64_t lo, hi;
    int status = dwm_loop_next(dwm_loop_begin(0, 10 + dwm_rank(), 0), &lo, &hi);
    SAY("%d %d: %s\n", status, dwm_finalize(), dwm_error());
    exit(0);
}

static void give_up(void)
{
    dwm_loop_t *loop = dwm_loop_begin(0, 10, DWM_REPEATABLE | DWM_SINGLE);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        if (lo == 7)
            dwm_abort("item 7 is %s singular");
    dwm_loop_end(loop);
}

static void other_reductions(void)
{
    double value;
    dwm_loop_t *loop = dwm_loop_begin(0, 1, 0);
    dwm_loop_reduce(loop, &value, 1, DWM_DOUBLE, dwm_rank() ? DWM_MIN : DWM_SUM);
    dwm_loop_end(loop);
}

static void other_bounds(void)
{
    double best = 0;
    dwm_loop_t *loop = dwm_loop_begin(0, 1, 0);
    dwm_loop_bound(loop, &best, dwm_rank() ? DWM_MIN : DWM_MAX);
    dwm_loop_end(loop);
}

static void create(const char *name)
{
    fclose(fopen(name, "w"));
}

static void await(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void *die_once_heard(void *unused)
{
    await("ready.heard");
    raise(SIGKILL);
    return NULL;
}

// Rank 1 cancels, and dies while it waits for rank 0. Its death frees the lock.
static void lost_canceller(void)
{
    int64_t lo, hi;
    int lock = open("ready.lock", O_CREAT | O_RDWR, 0666);
    dwm_loop_t *loop = dwm_loop_begin(0, 1000, DWM_REPEATABLE | DWM_SINGLE);
    while (dwm_loop_next(loop, &lo, &hi) > 0 && dwm_rank() == 0) {
        create("ready.0");
        while (!dwm_progress())
            usleep(1000);
        create("ready.heard");
        flock(lock, LOCK_EX);
    }
    if (dwm_rank() == 1) {
        await("ready.0");
        flock(lock, LOCK_EX);
        pthread_create(&(pthread_t){0}, NULL, die_once_heard, NULL);
    }
    int status = dwm_loop_end(loop);
    SAY("end gave %d\n", status);
}

static void lost_printer(void)
{
    dwm_loop_t *loop = dwm_loop_begin(0, 10, DWM_REPEATABLE);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        continue;
    dwm_loop_end(loop);
    if (dwm_rank() == dwm_leader())
        raise(SIGKILL);
}

// Ranks 0 and 1 share a node. The first is stuck until the end, in an item that the other node does for it.
// The second has the one item that holds the answer, and cancels once that copy is done.
static void find_beside_straggler(void)
{
    int64_t found;
    dwm_loop_t *loop = dwm_loop_begin(0, 40, DWM_REPEATABLE | DWM_SINGLE);
    dwm_loop_reduce(loop, &found, 1, DWM_INT64, DWM_SUM);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;) {
        char mark[32];
        snprintf(mark, sizeof mark, "held.%" PRId64, lo);
        const char *holder = dwm_rank() == 0 ? "straggler" : "finder";
        if (dwm_rank() < 2 && symlink(holder, mark) != 0)
            dwm_abort("cannot mark an item");
        if (dwm_rank() < 2)
            create(holder);
        await("straggler");
        await("finder");
        usleep(30000);
        char held_by = 0;
        bool is_held = readlink(mark, &held_by, 1) == 1;
        if (dwm_rank() >= 2 && is_held && held_by == 's')
            create("copied");
        while (dwm_rank() == 1 && access("copied", F_OK) != 0 && !dwm_progress())
            usleep(10000);
        if (dwm_rank() == 1) {
            usleep(200000);
            found = 1;
            break;
        }
        while (!dwm_progress() && (dwm_rank() == 0 || held_by == 'f'))
            usleep(10000);
    }
    dwm_loop_end(loop);
    SAY("found %" PRId64 "\n", found);
}

// Cheap items make packets large, and the last ones then have 80 MiB of results.
static void late_results(void)
{
    int64_t bytes = 0;
    dwm_loop_t *loop = dwm_loop_begin(0, 1 << 24, DWM_REPEATABLE);
    dwm_loop_gather(loop, count_slowly, &bytes);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int i = 0; hi == 1 << 24 && i < 80; i++)
            dwm_loop_result(loop, big, DWM_RESULT_MAX);
    dwm_loop_end(loop);
    SAY("%" PRId64 " MiB\n", bytes >> 20);
}

static void skipped_loop(void)
{
    if (dwm_rank() > 0)
        dwm_loop_end(dwm_loop_begin(0, 1, 0));
}

static void late_reduction(void)
{
    int64_t lo, hi;
    dwm_loop_t *loop = dwm_loop_begin(0, 100, 0);
    dwm_loop_next(loop, &lo, &hi);
    dwm_loop_reduce(loop, &lo, 1, DWM_INT64, DWM_SUM);
}

static void nested_loop(void)
{
    dwm_loop_begin(0, 1, 0);
    dwm_loop_begin(0, 1, 0);
}

static void huge_packet(void)
{
    dwm_pool_put(dwm_pool_begin(0), big, sizeof big, 0);
}

static void unwanted_result(void)
{
    dwm_loop_t *loop = dwm_loop_begin(0, 10, DWM_REPEATABLE);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        dwm_loop_result(loop, big, 1);
    dwm_loop_end(loop);
}

static const struct {
    const char *name;
    void (*play)(void);
} SCENES[] = {
    {"priorities", priorities},
    {"largest_packet", largest_packet},
    {"sizes", sizes},
    {"producer", producer},
    {"gush", gush},
    {"bound", bound},
    {"extremes", extremes},
    {"long_array", long_array},
    {"returned_error", returned_error},
    {"give_up", give_up},
    {"other_reductions", other_reductions},
    {"other_bounds", other_bounds},
    {"lost_canceller", lost_canceller},
    {"lost_printer", lost_printer},
    {"find_beside_straggler", find_beside_straggler},
    {"late_results", late_results},
    {"skipped_loop", skipped_loop},
    {"late_reduction", late_reduction},
    {"nested_loop", nested_loop},
    {"huge_packet", huge_packet},
    {"unwanted_result", unwanted_result},
};

int main(int argc, char **argv)
{
    dwm_init();
    for (size_t i = 0; argc == 2 && i < sizeof SCENES / sizeof *SCENES; i++)
        if (strcmp(argv[1], SCENES[i].name) == 0)
            SCENES[i].play();
    return dwm_finalize();
}
