// SPDX-License-Identifier: MIT
// usage: owner STEPS BLOCKS
// An owner's sequential job: 200 rounds of so many steps of arithmetic, and so many blocks of 64 KiB written
// through to the disk of the current folder. Prints its seconds of wall time and of CPU time.
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 200
};

static double clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    static uint64_t block[8192];
    char name[] = "owner-XXXXXX";
    int file = argc == 3 ? mkstemp(name) : -1;
    if (file < 0 || unlink(name) != 0)
        errx(2, "usage: owner STEPS BLOCKS, in a folder that it can write to");
    double began_s = clock_s(CLOCK_MONOTONIC);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t state = block[0];
        for (long step = strtol(argv[1], NULL, 10); step > 0; step--)
            state = (state ^ state >> 29) * 6364136223846793005U + 1;
        block[0] = state;
        for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
            if (pwrite(file, block, sizeof block, left % 64 * (off_t)sizeof block) < 0 ||
                fdatasync(file) != 0)
                err(1, "cannot write");
    }
    printf("%.3f %.3f\n", clock_s(CLOCK_MONOTONIC) - began_s, clock_s(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
