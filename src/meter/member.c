// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/member.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/text.h"

double member_ticks_s(unsigned long long ticks)
{
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

static double number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? (double)strtoull(found + strlen(key), NULL, 10) : 0;
}

member_t *member_create(pid_t pid)
{
    member_t member = {.pid = pid, .is_new = true};
    if (!probe_stat_read(pid, &member.stat) || clock_getcpuclockid(pid, &member.clock) != 0)
        return NULL;
    member_t *made = malloc(sizeof member);
    if (made)
        *made = member;
    return made;
}

void member_free(member_t *member)
{
    if (!member)
        return;
    free(member->threads);
    free(member->offsets.files);
    free(member);
}

void member_count(member_t *member, counter_t counter, double value)
{
    if (!(value > member->counters[counter]))
        return;
    member->gained[counter] += value - member->counters[counter];
    member->counters[counter] = value;
}

// The file is closed to all but root for a set-uid program.
static void read_io(member_t *member)
{
    char text[512];
    if (!probe_read(text, sizeof text, "/proc/%d/io", member->pid))
        return;
    member_count(member, COUNTER_READ, number_after(text, "\nread_bytes:"));
    member_count(member, COUNTER_WRITTEN, number_after(text, "\nwrite_bytes:"));
    if (member->is_left_out)
        return;
    io_bytes_t of_calls = {number_after(text, "rchar:"), number_after(text, "wchar:")};
    offsets_follow(&member->offsets, member->pid, of_calls, member->gained[COUNTER_REAPED_CPU] == 0);
    io_bytes_t before = member->uncounted, moved = member->offsets.moved, *now = &member->uncounted;
    now->read = fmax(before.read, moved.read - member->counters[COUNTER_READ]);
    now->written = fmax(before.written, moved.written - member->counters[COUNTER_WRITTEN]);
    member->gained_uncounted = (io_bytes_t){now->read - before.read, now->written - before.written};
}

static bool is_active(const member_t *member, pid_t thread)
{
    char line[512];
    probe_stat_t stat = member->stat;
    // /proc/THREAD/stat would add up all threads of the process.
    if (thread != member->pid &&
        !(probe_read(line, sizeof line, "/proc/%d/task/%d/stat", member->pid, thread) &&
          probe_stat_parse(line, &stat)))
        return false;
    return stat.state == 'R';
}

static void read_thread(member_t *member, thread_t *thread)
{
    char text[80], *rest;
    const thread_t *found = NULL;
    if (member->thread_count)
        found = bsearch(thread, member->threads, member->thread_count, sizeof *thread, pids_compare);
    thread_t before = found ? *found : *thread;
    probe_read(text, sizeof text, "/proc/%d/task/%d/schedstat", member->pid, thread->id);
    thread->ran_s = fmax(before.ran_s, (double)strtoull(text, &rest, 10) * 1e-9);
    thread->waited_s = fmax(before.waited_s, (double)strtoull(rest, NULL, 10) * 1e-9);
    thread->last_ran_s = thread->ran_s - before.ran_s;
    census_add(&member->census, &(census_t){thread->last_ran_s, thread->waited_s - before.waited_s,
                                            .old_ran_s = before.last_ran_s});
    if (found)
        return;
    member->census.new_ran_s += thread->ran_s;
    member->census.new_active += is_active(member, thread->id);
}

static void read_threads(member_t *member)
{
    pids_t ids = {0};
    if (member->stat.threads > 1)
        pids_add_threads(&ids, member->pid);
    else
        pids_add(&ids, member->pid);
    pids_sort(&ids);
    thread_t *threads = ids.count ? calloc(ids.count, sizeof *threads) : NULL;
    for (size_t i = 0; threads && i < ids.count; i++) {
        threads[i].id = ids.each[i];
        read_thread(member, &threads[i]);
    }
    if (threads) {
        free(member->threads);
        member->threads = threads;
        member->thread_count = ids.count;
    }
    free(ids.each);
}

// A process whose first thread has ended shows its memory only under the others.
static pid_t living_thread(const member_t *member)
{
    for (size_t i = 0; member->stat.state == 'Z' && i < member->thread_count; i++)
        if (member->threads[i].id != member->pid)
            return member->threads[i].id;
    return member->pid;
}

static void read_resident(member_t *member)
{
    // The user's groups come first, and can be many.
    char text[16384];
    probe_read(text, sizeof text, "/proc/%d/status", living_thread(member));
    resident_t before = member->resident, *now = &member->resident;
    double all = 1024 * number_after(text, "\nVmRSS:");
    now->mapped = 1024 * (number_after(text, "\nRssFile:") + number_after(text, "\nRssShmem:"));
    now->anonymous = all - now->mapped;
    now->peak = 1024 * number_after(text, "\nVmHWM:");
    // What it has unmapped may well be shared, and still be counted for another process.
    if (now->peak != before.peak)
        member->spike_bytes = fmax(0, now->peak - all - fmax(0, before.mapped - now->mapped));
}

double member_peak_bytes(pid_t pid)
{
    member_t process = {.pid = pid};
    read_resident(&process);
    return process.resident.peak;
}

// Returns false if the process is gone, and its number perhaps another's.
static bool read_stat(member_t *member)
{
    probe_stat_t stat = member->stat;
    if (!member->is_new &&
        (!probe_stat_read(member->pid, &stat) || stat.start_ticks != member->stat.start_ticks))
        return false;
    if (stat.is_copy != member->stat.is_copy || strcmp(stat.name, member->stat.name) != 0)
        member->share = member->next_share = (struct share){0};
    member->stat = stat;
    return true;
}

bool member_refresh(member_t *member, bool always)
{
    memset(member->gained, 0, sizeof member->gained);
    member->census = (census_t){0};
    member->spike_bytes = 0;
    member->gained_uncounted = (io_bytes_t){0};
    struct timespec used;
    member->is_gone = clock_gettime(member->clock, &used) != 0;
    if (member->is_gone)
        return false;
    double cpu_s = used.tv_sec + used.tv_nsec * 1e-9;
    if (!always && cpu_s == member->counters[COUNTER_OWN_CPU])
        return false;
    member->is_gone = !read_stat(member);
    if (member->is_gone)
        return false;
    member_count(member, COUNTER_OWN_CPU, cpu_s);
    member_count(member, COUNTER_REAPED_CPU, member_ticks_s(member->stat.reaped_ticks));
    read_io(member);
    if (!member->is_left_out) {
        read_threads(member);
        read_resident(member);
    }
    return true;
}

void member_list_children(const member_t *member, pids_t *children)
{
    if (member->is_left_out) {
        pids_add_children(children, member->pid);
        return;
    }
    for (size_t i = 0; i < member->thread_count; i++)
        pids_add_children_of_thread(children, member->pid, member->threads[i].id);
}

struct share member_read_share(const member_t *member)
{
    char text[512];
    probe_read(text, sizeof text, "/proc/%d/smaps_rollup", living_thread(member));
    return (struct share){1024 * number_after(text, "\nPss:"), member->resident};
}
