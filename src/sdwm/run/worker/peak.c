// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/peak.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/process.h"
#include "overlay/need.h"

// A command that is shorter than the first is never sampled. Samples then come each time it has grown older
// by a quarter, within these bounds, and take no more than a hundredth of a CPU.
static const double FIRST_S = 0.03, RAREST_S = 0.25, COST_RATIO = 100;
// The exact figures take 4 ms for each GB, and are not read for less of a gain than this.
static const double CLOSE_ENOUGH = 1.03;

enum {
    MOST_PROCESSES = 1 << 16,
    // The kernel's count of a process's pages lags by up to this.
    SLACK_KIB = 512,
};

typedef struct {
    pid_t pid;
    uint64_t resident_bytes;
} member_t;

static struct {
    member_t *members;
    size_t count, room;
} tree;

static void read_proc(pid_t pid, const char *file, char *text, size_t room)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);
    text[MAX(size, 0)] = '\0';
    if (fd >= 0)
        close(fd);
}

// Between vfork and exec, a child has the very memory of its parent.
static void add_member(void *parent, pid_t pid)
{
    if (tree.count == MOST_PROCESSES)
        return;
    if (tree.count == tree.room)
        tree.members = need(reallocarray(tree.members, tree.room = 2 * tree.room + 16, sizeof(member_t)));
    char text[128] = "";
    if (!parent || syscall(SYS_kcmp, *(pid_t *)parent, pid, KCMP_VM, 0, 0) != 0)
        read_proc(pid, "statm", text, sizeof text);
    uint64_t pages = strtoull(text + strcspn(text, " "), NULL, 10);
    tree.members[tree.count++] = (member_t){pid, pages * sysconf(_SC_PAGESIZE)};
}

static void find_tree(const pid_t *roots, size_t count)
{
    tree.count = 0;
    for (size_t i = 0; i < count; i++)
        add_member(NULL, roots[i]);
    for (size_t i = 0; i < tree.count; i++) {
        pid_t parent = tree.members[i].pid;
        process_visit_children(parent, add_member, &parent);
    }
}

static uint64_t bytes_after(const char *text, const char *name)
{
    const char *found = strstr(text, name);
    return found ? strtoull(found + strlen(name), NULL, 10) << 10 : 0;
}

typedef struct {
    uint64_t all_bytes;
    uint64_t firm_bytes; // without the pages of files
} shares_t;

// A page that several processes have counts once. Before Linux 5.3 the kinds of pages are not told apart.
static shares_t add_up_shares(void)
{
    shares_t sum = {0};
    for (size_t i = 0; i < tree.count; i++) {
        char text[2048] = "";
        if (tree.members[i].resident_bytes > 0)
            read_proc(tree.members[i].pid, "smaps_rollup", text, sizeof text);
        uint64_t all = bytes_after(text, "\nPss:"), anonymous = bytes_after(text, "\nAnonymous:");
        sum.all_bytes += all;
        if (strstr(text, "\nPss_File:"))
            sum.firm_bytes += bytes_after(text, "\nPss_Anon:") + bytes_after(text, "\nPss_Shmem:");
        else
            sum.firm_bytes += MIN(all, anonymous);
    }
    return sum;
}

static double cpu_so_far_s(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec + used.tv_nsec * 1e-9;
}

peak_t peak_begin(uint64_t limit_bytes)
{
    double now_s = clock_now_s();
    return (peak_t){.limit_bytes = limit_bytes, .began_s = now_s, .due_s = now_s + FIRST_S};
}

// A fork during a sample can make pages count twice, so it takes two in a row to be over the limit.
bool peak_sample(peak_t *peak, const pid_t *roots, size_t count)
{
    double before_s = cpu_so_far_s();
    find_tree(roots, count);
    uint64_t sum = 0;
    for (size_t i = 0; i < tree.count; i++) {
        sum += tree.members[i].resident_bytes;
        peak->bytes = MAX(peak->bytes, tree.members[i].resident_bytes);
    }
    shares_t shares = {0};
    if (sum > CLOSE_ENOUGH * peak->bytes || (peak->limit_bytes && sum > peak->limit_bytes))
        shares = add_up_shares();
    peak->bytes = MAX(peak->bytes, shares.all_bytes);
    bool was_over = peak->over_bytes > 0;
    peak->over_bytes = peak->limit_bytes && shares.firm_bytes > peak->limit_bytes ? shares.firm_bytes : 0;

    double now_s = clock_now_s(), pause_s = fmin(fmax((now_s - peak->began_s) / 4, FIRST_S), RAREST_S);
    pause_s = fmax(pause_s, COST_RATIO * (cpu_so_far_s() - before_s));
    peak->due_s = now_s + (peak->over_bytes ? FIRST_S : pause_s);
    return was_over && peak->over_bytes;
}

// A child's figure starts from the worker's own, so only a higher one is the command's.
void peak_note_usage(peak_t *peak, const struct rusage *used)
{
    struct rusage own;
    if (getrusage(RUSAGE_SELF, &own) == 0 && used->ru_maxrss > own.ru_maxrss + SLACK_KIB)
        peak->bytes = MAX(peak->bytes, (uint64_t)used->ru_maxrss << 10);
}
