// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/usage/metering.h"

#include "overlay/need.h"

enum {
    BLOCK_BYTES = 512 // in which getrusage counts
};

struct metering {
    meter_t *meter;
    watch_t *timer;
    watch_f *on_sample;
    void *owner;
};

static void sample(void *owner)
{
    metering_t *metering = owner;
    watch_after(metering->timer, meter_sample(metering->meter));
    if (metering->on_sample)
        metering->on_sample(metering->owner);
}

metering_t *metering_open(reactor_t *reactor, const launch_t *launch, watch_f *on_sample, void *owner)
{
    const launch_subject_t *subject = &launch->subject;
    meter_options_t options = {.stepd = subject->parent,
                               .node = launch->node.name,
                               .cpus = subject->cpus,
                               .memory_bytes = subject->memory_bytes,
                               .gpus = subject->gpus,
                               .has_sampler = subject->profiler != 0,
                               .sampler = LAUNCH_PROFILER_FD};
    metering_t *metering =
        NEW(metering_t, .meter = meter_open(&options), .on_sample = on_sample, .owner = owner);
    metering->timer = watch_timer(reactor, sample, metering);
    metering_run(metering, true);
    return metering;
}

meter_t *metering_meter(const metering_t *metering)
{
    return metering->meter;
}

void metering_run(metering_t *metering, bool is_wanted)
{
    watch_keep_ticking(metering->timer, 0, is_wanted && metering->meter);
}

static uint64_t microseconds(struct timeval time)
{
    return time.tv_sec * UINT64_C(1000000) + time.tv_usec;
}

void metering_note_exit(metering_t *metering, const launch_exit_t *exit)
{
    const struct rusage *reaped = &exit->reaped;
    if (metering)
        meter_note_reaped(
            metering->meter,
            &(meter_reaped_t){.cpu_us = microseconds(reaped->ru_utime) + microseconds(reaped->ru_stime),
                              .max_rss_bytes = (uint64_t)reaped->ru_maxrss << 10,
                              .read_bytes = (uint64_t)reaped->ru_inblock * BLOCK_BYTES,
                              .written_bytes = (uint64_t)reaped->ru_oublock * BLOCK_BYTES});
}
