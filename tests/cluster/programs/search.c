// SPDX-License-Identifier: GPL-2.0-or-later
// A repeatable search on two ranks. Rank 1's first packet is held until "go" exists, and the item that it is
// held in is the answer. Rank 0 is held there too, until "hurry" exists.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ITEMS = 100000,
    LEAST_ITEMS = 1000,
};

static void write_number(const char *name, int64_t number)
{
    FILE *file = fopen("draft", "w");
    if (file && fwrite(&number, sizeof number, 1, file) == 1 && fclose(file) == 0)
        rename("draft", name);
}

static int64_t await_number(const char *name)
{
    int64_t number = 0;
    FILE *file;
    while (!(file = fopen(name, "r")))
        usleep(10000);
    number = fread(&number, sizeof number, 1, file) == 1 ? number : 0;
    fclose(file);
    return number;
}

int main(void)
{
    int64_t found, lo, hi;
    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(0, ITEMS, DWM_REPEATABLE);
    dwm_loop_reduce(loop, &found, 1, DWM_INT64, DWM_SUM);
    dwm_loop_least(loop, dwm_rank() == 1 ? LEAST_ITEMS : 1);
    while (dwm_loop_next(loop, &lo, &hi) > 0) {
        if (dwm_rank() == 1) {
            write_number("is-stuck", lo);
            await_number("go");
            write_number("ending", 0);
        }
        int64_t answer = await_number("is-stuck");
        if (answer < lo || answer >= hi)
            continue;
        if (dwm_rank() == 0) {
            write_number("again", 0);
            await_number("hurry");
        }
        found++;
        break;
    }
    dwm_loop_end(loop);
    if (dwm_rank() == 0)
        printf("found %" PRId64 "\n", found);
    return dwm_finalize();
}
