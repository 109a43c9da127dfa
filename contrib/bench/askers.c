// SPDX-License-Identifier: GPL-2.0-or-later
// usage: askers JOBS
// Asks what sdwm why asks, 50 times a second, about the jobs 1 to JOBS in turn. Prints "ready" after 2 s,
// which use up the controller's burst, and the answers a second since then when standard input ends.
#include <err.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "conf/site.h"
#include "sdwm/admin/ask.h"

static const double QUESTIONS_PER_S = 50, WARM_UP_S = 2;

// Returns false if the controller was too busy to answer.
static bool ask_why(uint32_t job)
{
    answer_t answer;
    bool answered = ask(WIRE_QUERY_WHY, job, &answer);
    if (!answered && strcmp(answer.error, WIRE_QUERY_BUSY) != 0)
        errx(1, "job %u: %s", job, answer.error);
    const char *sentence = wire_get_string(&answer.fields), *placement = wire_get_string(&answer.fields);
    if (answered && (!*sentence || !*placement))
        errx(1, "job %u is not waiting, or DWM does not place it", job);
    answer_free(&answer);
    return answered;
}

// Returns the answers a second.
static double ask_until(double end_s, long jobs)
{
    double start_s = clock_now_s();
    long count = 0, answers = 0;
    for (double wait_s = 0; clock_now_s() < end_s;
         wait_s = start_s + count / QUESTIONS_PER_S - clock_now_s()) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1000 * fmax(wait_s, 0)) != 0)
            break;
        answers += ask_why(1 + count++ % jobs);
    }
    return answers / (clock_now_s() - start_s);
}

int main(int argc, char **argv)
{
    if (argc != 2 || atol(argv[1]) < 1)
        errx(2, "usage: askers JOBS");
    slurm_init(NULL);
    ask_until(clock_now_s() + WARM_UP_S, atol(argv[1]));
    puts("ready");
    fflush(stdout);
    printf("%.1f\n", ask_until(INFINITY, atol(argv[1])));
    return 0;
}
