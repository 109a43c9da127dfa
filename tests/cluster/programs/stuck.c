// SPDX-License-Identifier: GPL-2.0-or-later
// usage: stuck poll|wait
// A repeatable loop in which rank 1 is stuck in its first packet: until dwm_progress says that the work is
// over, or until the file "go" exists. It then finishes the packet like any other.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    ITEMS = 100
};

static void create(const char *name)
{
    FILE *file = fopen(name, "w");
    if (file)
        fclose(file);
}

static void await(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void count(int rank, const void *data, size_t size, void *results)
{
    if (++*(int *)results == ITEMS)
        create("gathered");
}

int main(int argc, char **argv)
{
    int polls = argc > 1 && strcmp(argv[1], "poll") == 0, results = 0;
    int64_t sum;
    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(0, ITEMS, DWM_SINGLE | DWM_REPEATABLE);
    dwm_loop_reduce(loop, &sum, 1, DWM_INT64, DWM_SUM);
    dwm_loop_gather(loop, count, &results);
    for (int64_t item, end; dwm_loop_next(loop, &item, &end) > 0;) {
        if (dwm_rank() == 1) {
            create("is-stuck");
            while (polls ? dwm_progress() == 0 : access("go", F_OK) != 0)
                usleep(1000);
        }
        await("is-stuck");
        sum += item + 1;
        dwm_loop_result(loop, &item, sizeof item);
    }
    dwm_loop_end(loop);
    if (dwm_rank() == 0)
        printf("sum %" PRId64 ", %d results\n", sum, results);
    return dwm_finalize();
}
