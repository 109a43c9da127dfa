// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__) && !defined(__ILP32__)
#include <asm/perf_regs.h>
#define REGISTERS (1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP)
#else
#define REGISTERS 0
#endif

// Switches can be frequent, and a thread that waits in MPI is only a few small frames away from it.
static const struct {
    uint64_t config, period;
    uint32_t stack_bytes, ring_bytes;
} shapes[] = {
    [PROFILER_TICK] = {PERF_COUNT_SW_CPU_CLOCK, PROFILER_LEAST_PERIOD_US * 1000L, PROFILER_STACK_BYTES,
                       256 << 10},
    [PROFILER_SWITCH] = {PERF_COUNT_SW_CONTEXT_SWITCHES, 1, 2048, 64 << 10},
};

// As the kernel writes it. The stack follows, and then the number of its bytes that are valid. The copy is
// shorter than was asked where the address space ends, as it does just above a stack that is not randomized.
typedef struct {
    struct perf_event_header header;
    uint64_t time_ns, count, running_ns, abi, bp, sp, ip, stack_bytes;
} sample_t;

// Ticks in the kernel count too, but no field is asked for that could hold an address or data of the
// kernel's.
static int open_event(profiler_kind_t kind, pid_t tid, int leader)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = shapes[kind].config,
        .sample_period = shapes[kind].period,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = shapes[kind].stack_bytes,
        .disabled = leader < 0,
        .write_backward = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1, // nobody waits, so wake-ups are made as rare as they can be
        .wakeup_watermark = UINT32_MAX,
    };
#ifdef PERF_ATTR_SIZE_VER7
    // Kernels before 5.13 lack this, and remove events only when the new program is set-uid or unreadable.
    attr.remove_on_exec = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 || errno != EINVAL)
        return fd;
    attr.remove_on_exec = 0;
#endif
    return (int)syscall(SYS_perf_event_open, &attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

bool events_suit_processor(void)
{
    return REGISTERS != 0;
}

bool events_open(events_t *events, pid_t tid)
{
    int ticks = open_event(PROFILER_TICK, tid, -1);
    int switches = ticks < 0 ? -1 : open_event(PROFILER_SWITCH, tid, ticks);
    *events = (events_t){{[PROFILER_TICK] = {.fd = ticks}, [PROFILER_SWITCH] = {.fd = switches}}};
    return switches >= 0;
}

bool events_start(events_t *events, uint32_t depth)
{
    for (profiler_kind_t kind = PROFILER_TICK; kind <= PROFILER_SWITCH; kind++) {
        ring_t *ring = &events->rings[kind];
        ring->bytes = (size_t)shapes[kind].ring_bytes * depth;
        void *page = mmap(NULL, (size_t)getpagesize() + ring->bytes, PROT_READ, MAP_SHARED, ring->fd, 0);
        if (page == MAP_FAILED)
            return false;
        ring->page = page;
    }
    return ioctl(events->rings[PROFILER_TICK].fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void events_close(events_t *events)
{
    for (profiler_kind_t kind = PROFILER_TICK; kind <= PROFILER_SWITCH; kind++) {
        if (events->rings[kind].page)
            munmap(events->rings[kind].page, (size_t)getpagesize() + events->rings[kind].bytes);
        if (events->rings[kind].fd >= 0)
            close(events->rings[kind].fd);
    }
}

void events_set_period(events_t *events, uint32_t period_us)
{
    uint64_t period_ns =
        1000 * (uint64_t)(period_us < PROFILER_LEAST_PERIOD_US ? PROFILER_LEAST_PERIOD_US : period_us);
    ioctl(events->rings[PROFILER_TICK].fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

static void copy_out(const ring_t *ring, uint64_t position, void *to, size_t bytes)
{
    const char *data = (const char *)ring->page + getpagesize();
    size_t offset = position % ring->bytes,
           first = bytes < ring->bytes - offset ? bytes : ring->bytes - offset;
    memcpy(to, data + offset, first);
    memcpy((char *)to + first, data, bytes - first);
}

size_t events_read(events_t *events, profiler_kind_t kind, profiler_record_t *samples, size_t most)
{
    ring_t *ring = &events->rings[kind];
    size_t most_stack_bytes = shapes[kind].stack_bytes, count = 0;
    size_t frame_bytes = sizeof(sample_t) + sizeof(uint64_t);
    // The head counts down.
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE), fresh = ring->read_head - head;
    ring->read_head = head;
    sample_t raw;
    for (uint64_t at = head; at - head < fresh && count < most; at += raw.header.size) {
        profiler_record_t *sample = &samples[count];
        copy_out(ring, at, &raw, sizeof raw);
        size_t stack_bytes = raw.stack_bytes < most_stack_bytes ? raw.stack_bytes : most_stack_bytes;
        copy_out(ring, at + sizeof raw, sample->stack, stack_bytes);
        copy_out(ring, at + sizeof raw + stack_bytes, &sample->stack_bytes, sizeof(uint64_t));
        // Meanwhile the kernel may have written more, and be in the middle of yet another.
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        uint64_t age = at - __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED);
        if (age + 2 * (frame_bytes + most_stack_bytes) > ring->bytes || raw.header.size == 0)
            break;
        if (raw.header.type != PERF_RECORD_SAMPLE || raw.header.size != frame_bytes + stack_bytes ||
            raw.abi != PERF_SAMPLE_REGS_ABI_64 || sample->stack_bytes > stack_bytes)
            continue;
        sample->kind = kind;
        sample->time_ns = raw.time_ns;
        sample->cpu_ns = raw.running_ns;
        sample->switches = kind == PROFILER_SWITCH ? raw.count : 0;
        sample->bp = raw.bp;
        sample->sp = raw.sp;
        sample->ip = raw.ip;
        count++;
    }
    return count;
}

void events_state(const events_t *events, profiler_record_t *state)
{
    struct pollfd ticks = {.fd = events->rings[PROFILER_TICK].fd};
    struct {
        uint64_t count, running_ns;
    } value = {0};
    struct timespec now;
    bool is_read = read(ticks.fd, &value, sizeof value) == sizeof value;
    clock_gettime(CLOCK_MONOTONIC, &now);
    state->kind = is_read && poll(&ticks, 1, 0) == 0 ? PROFILER_WATCHED : PROFILER_ENDED;
    state->time_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    state->cpu_ns = value.running_ns;
}
