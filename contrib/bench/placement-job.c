// SPDX-License-Identifier: MIT
// A CPU-bound job that shares no code with DWM's kernels: it draws the Mandelbrot set again and again, until
// it has made PICTURES or SECONDS have passed. It prints its host, its seconds and its pictures a second.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    SIDE = 64,
    MAX_STEPS = 256,
};

static double clock_s(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int steps_to_escape(double real, double imaginary)
{
    int steps = 0;
    for (double x = 0, y = 0; steps < MAX_STEPS && x * x + y * y < 4; steps++) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return steps;
}

int main(int argc, char **argv)
{
    char host[HOST_NAME_MAX + 1];
    if (argc != 3 || gethostname(host, sizeof host) != 0)
        return 2;
    static volatile int picture[SIDE][SIDE];
    double wanted = strtod(argv[1], NULL), limit_s = strtod(argv[2], NULL), start_s = clock_s(), taken_s = 0;
    long made = 0;
    for (; (double)made < wanted && taken_s < limit_s; made++) {
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                picture[row][column] = steps_to_escape(3.0 * column / SIDE - 2, 2.0 * row / SIDE - 1);
        taken_s = clock_s() - start_s;
    }
    printf("%s %.4f %.3f\n", host, taken_s, (double)made / taken_s);
    return picture[0][0] == 0;
}
