// SPDX-License-Identifier: GPL-2.0-or-later
// Uses every function, type and constant in the dwm.h of release b7012e8, and no others. Each rank checks its
// answers, and the leader prints them. With an argument, it raises an error instead.
#include <dwm.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

enum {
    ITEMS = 1000,
    DEPTH = 6,
};

typedef struct {
    int64_t results, bytes;
} tally_t;

static char largest[DWM_PACKET_MAX + DWM_RESULT_MAX];

static void check(int holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "false: %s\n", condition);
    exit(EXIT_FAILURE);
}

static dwm_gather_t count_result;

static void count_result(int rank, const void *data, size_t size, void *argument)
{
    tally_t *tally = argument;
    CHECK(rank >= 0 && rank < dwm_size() && *(const char *)data == 'x');
    tally->results++;
    tally->bytes += size;
}

static void run_loop(void)
{
    const dwm_type_t type = DWM_INT64;
    const dwm_op_t op = DWM_SUM;
    int64_t sums[2];
    int32_t least;
    double most, best = ITEMS;
    tally_t tally = {0};
    dwm_loop_t *loop = dwm_loop_begin(1, ITEMS + 1, DWM_REPEATABLE);
    CHECK(dwm_loop_reduce(loop, sums, 2, type, op) == 0);
    CHECK(dwm_loop_reduce(loop, &least, 1, DWM_INT32, DWM_MIN) == 0);
    CHECK(dwm_loop_reduce(loop, &most, 1, DWM_DOUBLE, DWM_MAX) == 0);
    CHECK(dwm_loop_bound(loop, &best, DWM_MIN) == 0);
    CHECK(dwm_loop_gather(loop, count_result, &tally) == 0);
    CHECK(dwm_loop_least(loop, 10) == 0);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;) {
        for (int64_t i = lo; i < hi; i++) {
            sums[0] += i;
            sums[1] += i * i;
            least = -i < least ? -i : least;
            most = i / 4.0 > most ? i / 4.0 : most;
            best = i / 2.0 < best ? i / 2.0 : best;
            CHECK(dwm_loop_result(loop, largest, i == 1 ? DWM_RESULT_MAX : 1) == 0);
        }
        CHECK(dwm_progress() == 0);
    }
    CHECK(dwm_loop_end(loop) == 0);
    CHECK(sums[0] == ITEMS * (ITEMS + 1) / 2);
    if (dwm_rank() == dwm_leader())
        printf("loop %" PRId64 " %" PRId64 " %" PRId32 " %g %g %" PRId64 " %" PRId64 "\n", sums[0], sums[1],
               least, most, best, tally.results, tally.bytes);
}

static void cancel_loop(void)
{
    dwm_loop_t *loop = dwm_loop_begin(0, INT32_MAX, DWM_SINGLE);
    int64_t lo, hi;
    if (dwm_loop_next(loop, &lo, &hi) > 0)
        CHECK(hi == lo + 1);
    CHECK(dwm_loop_end(loop) == DWM_CANCELLED);
}

// A binary tree, whose packets end in their depth. The root is as large as a packet may be.
static void run_pool(void)
{
    int64_t packets;
    double deepest = -1;
    tally_t tally = {0};
    dwm_pool_t *pool = dwm_pool_begin(DWM_REPEATABLE);
    CHECK(dwm_pool_reduce(pool, &packets, 1, DWM_INT64, DWM_SUM) == 0);
    CHECK(dwm_pool_bound(pool, &deepest, DWM_MAX) == 0);
    CHECK(dwm_pool_gather(pool, count_result, &tally) == 0);
    if (dwm_rank() == 0)
        CHECK(dwm_pool_put(pool, largest, DWM_PACKET_MAX, 0) == 0);
    const void *packet;
    for (size_t size; dwm_pool_next(pool, &packet, &size) > 0;) {
        unsigned char depth = ((const unsigned char *)packet)[size - 1], next = depth + 1;
        CHECK(size == (depth ? 1 : DWM_PACKET_MAX));
        packets++;
        deepest = depth > deepest ? depth : deepest;
        for (int child = 0; depth < DEPTH && child < 2; child++)
            CHECK(dwm_pool_put(pool, &next, 1, child) == 0);
        if (depth == DEPTH)
            CHECK(dwm_pool_result(pool, "xy", 2) == 0);
    }
    CHECK(dwm_pool_end(pool) == 0);
    if (dwm_rank() == dwm_leader())
        printf("pool %" PRId64 " %g %" PRId64 " %" PRId64 "\n", packets, deepest, tally.results, tally.bytes);
}

static void raise_error(const char *reason)
{
    dwm_return_errors(1);
    CHECK(dwm_abort(reason) == -1);
    CHECK(!dwm_loop_begin(0, 1, 0));
    printf("error %s\n", dwm_error());
}

int main(int argc, char **argv)
{
    largest[0] = 'x';
    CHECK(dwm_init() == 0);
    CHECK(fcntl(dwm_fd(), F_GETFD) >= 0);
    if (argc > 1) {
        raise_error(argv[1]);
        return EXIT_FAILURE;
    }
    int last = dwm_rank();
    CHECK(dwm_bcast(&last, sizeof last, dwm_size() - 1) == 0);
    if (dwm_rank() == dwm_leader())
        printf("ranks 0 to %d\n", last);
    run_loop();
    cancel_loop();
    run_pool();
    CHECK(strcmp(dwm_error(), "") == 0);
    return dwm_finalize();
}
