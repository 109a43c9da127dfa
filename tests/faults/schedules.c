// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedules.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "dice.h"
#include "overlay/need.h"
#include "verdict.h"

enum {
    BATCH = 50,
    BATCH_CPU_S = 120,    // ends a broker that never returns to its reactor
    MOST_TURNS = 5000000, // ends brokers that keep each other busy while no time passes
    MOST_FAILURES = 20,
};

// Simulated. Several outages in a row, each waited out to its limit, take less.
static const double VERDICT_S = 900;

typedef struct {
    tally_t tally;
    uint64_t seed;
} progress_t;

static bool is_over(const workload_t *workload)
{
    return !(workload->tend && workload->tend()) && cluster_is_over();
}

// Returns whether the work succeeds. The one wait without end that is allowed is that for a suspended job.
static bool play(const workload_t *workload)
{
    workload->start();
    double limit_s = clock_now_s() + VERDICT_S;
    for (uint32_t turns = 0; !is_over(workload) && !verdict_failure(); turns++) {
        bool has_moved = turns < MOST_TURNS && processes_step(limit_s);
        if (!has_moved && turns < MOST_TURNS && cluster_seems_suspended())
            return false;
        if (!has_moved)
            verdict_fail("%s hangs", cluster_is_over() ? "a client" : cluster_straggler());
        faults_check_flips();
    }
    bool has_succeeded = !verdict_failure() && workload->judge();
    if (!has_succeeded && !faults_struck()->harmful)
        verdict_fail("the work fails, though nothing was lost");
    return has_succeeded;
}

static void note_failure(progress_t *progress, const char *failure)
{
    printf("DWM_TEST_SEED=%" PRIu64 ": %s\n", progress->seed, failure);
    fflush(stdout);
    progress->tally.failures++;
}

static void run_one(const workload_t *workload, progress_t *progress, bool traces)
{
    tally_t *tally = &progress->tally;
    dice_seed(progress->seed);
    verdict_begin(traces);
    bool has_succeeded = play(workload);
    if (verdict_failure())
        note_failure(progress, verdict_failure());
    tally->schedules++;
    tally->successes += has_succeeded;
    if (faults_struck()->harmful && workload->should_survive()) {
        tally->survivable++;
        tally->survived += has_succeeded;
    }
    for (int kind = 0; kind < FAULT_KINDS; kind++)
        tally->struck[kind] += faults_struck()->of_kind[kind];
}

// A broker leaves its memory to the end of its process, so each batch has a process of its own. At its exit
// a sanitizer finds what the brokers have leaked while they ran.
static _Noreturn void run_batch(const workload_t *workload, progress_t *progress, uint64_t end, bool traces)
{
    static const int caught_by_cmocka[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
    for (size_t i = 0; i < sizeof caught_by_cmocka / sizeof *caught_by_cmocka; i++)
        signal(caught_by_cmocka[i], SIG_DFL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){BATCH_CPU_S, BATCH_CPU_S});
    // The sanitizers write to the descriptor, which stays.
    if (!traces)
        stderr = need(fopen("/dev/null", "we"));
    for (; progress->seed < end; progress->seed++)
        run_one(workload, progress, traces);
    exit(EXIT_SUCCESS);
}

tally_t schedules_run(const workload_t *workload, uint64_t first_seed, uint64_t count, bool traces)
{
    progress_t *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    need_room(progress != MAP_FAILED);
    progress->seed = first_seed;
    while (progress->seed < first_seed + count && progress->tally.failures < MOST_FAILURES) {
        uint64_t first = progress->seed, end = MIN(first + BATCH, first_seed + count);
        fflush(NULL);
        pid_t child = fork();
        if (child == 0)
            run_batch(workload, progress, end, traces);
        int status;
        need_room(child > 0 && waitpid(child, &status, 0) == child);
        if (status == 0)
            continue;
        if (progress->seed < end) {
            note_failure(progress, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process exits");
            progress->seed++;
        } else {
            printf("DWM_TEST_SEED=%" PRIu64 " DWM_TEST_SEEDS=%" PRIu64 ": memory leaks\n", first,
                   end - first);
            progress->tally.failures++;
        }
    }
    tally_t tally = progress->tally;
    munmap(progress, sizeof *progress);
    return tally;
}
