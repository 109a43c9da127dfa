// SPDX-License-Identifier: GPL-2.0-or-later
// What must hold of a node's figures, whatever bytes they were read from.
#ifndef DWM_TESTS_FUZZ_FIGURES_H
#define DWM_TESTS_FUZZ_FIGURES_H

#include "fuzz.h"
#include "wire/status.h"

static inline void check_score(double score)
{
    fuzz_assert(isnan(score) || (score > 0 && score <= WIRE_SCORE_MAX));
}

static inline void check_status(const wire_status_t *status)
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        double usable = wire_status_usable(status, profile, 1);
        check_score(status->speed[profile]);
        fuzz_assert(isnan(status->speed[profile]) || (usable >= 0 && usable <= status->speed[profile]));
    }
    check_score(status->past_speed);
    fuzz_assert(isnan(status->load) || (status->load >= 0 && isfinite(status->load)));
    fuzz_assert(status->cpus > 0 && status->owner < WIRE_OWNER_COUNT && *wire_source_name(status->source));
    fuzz_assert(!wire_status_is_fresh(status, 3600));
}

static inline void check_gpus(const wire_gpus_t *gpus)
{
    fuzz_assert(gpus->count <= WIRE_MAX_GPUS);
    for (unsigned i = 0; i <= gpus->count; i++) {
        wire_gpu_t gpu = wire_gpu_at(gpus, i);
        check_score(gpu.score);
        fuzz_assert(isnan(gpu.load) || (gpu.load >= 0 && gpu.load <= 1));
    }
}

#endif
