// SPDX-License-Identifier: GPL-2.0-or-later
// usage: flood MIB
// A repeatable loop with one packet for each rank, each with so many MiB of results. When they are all with
// its broker, a rank writes "full.RANK" and waits for the file "go". Rank 0 checks and counts the bytes.
#include <dwm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RESULT_BYTES = 16 << 10
};

static void take(int rank, const void *data, size_t size, void *bytes)
{
    for (size_t i = 0; i < size; i++)
        *(long *)bytes += ((const char *)data)[i] == rank + 1;
}

int main(int argc, char **argv)
{
    static char result[RESULT_BYTES];
    long bytes = 0, results = argc > 1 ? (strtol(argv[1], NULL, 10) << 20) / RESULT_BYTES : 0;
    dwm_init();
    memset(result, dwm_rank() + 1, sizeof result);
    dwm_loop_t *loop = dwm_loop_begin(0, dwm_size(), DWM_SINGLE | DWM_REPEATABLE);
    dwm_loop_gather(loop, take, &bytes);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;) {
        for (long i = 0; i < results; i++)
            dwm_loop_result(loop, result, sizeof result);
        char name[32];
        snprintf(name, sizeof name, "full.%d", dwm_rank());
        FILE *file = fopen(name, "w");
        if (!file || fclose(file) != 0)
            return 1;
        while (access("go", F_OK) != 0)
            usleep(10000);
    }
    dwm_loop_end(loop);
    if (dwm_rank() == 0)
        printf("%ld MiB\n", bytes >> 20);
    return dwm_finalize();
}
